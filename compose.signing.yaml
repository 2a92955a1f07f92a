# holdout-jobs keygen
# docker compose -f compose.yaml -f compose.signing.yaml up --detach
services:
  reduce:
    user: ${HOST_USER:?run make up} # the key is readable by its owner alone
    environment:
      JOBS_SIGNING_KEY: /run/secrets/signing-key
    secrets: [signing-key]

secrets:
  signing-key:
    file: ${SIGNING_KEY_FILE:-signing.key}
