apiVersion: apps/v1
kind: Deployment
metadata: {name: reduce}
spec:
  template:
    spec:
      volumes:
        - name: signing-key
          secret: {secretName: signing-key}
      containers:
        - name: main
          env:
            - {name: JOBS_SIGNING_KEY, value: /keys/signing.key}
          volumeMounts:
            - {name: signing-key, mountPath: /keys, readOnly: true}
