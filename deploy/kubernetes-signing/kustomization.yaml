# Apply this in place of ../kubernetes, and the reducers sign. First:
# kubectl --namespace holdout-jobs create secret generic signing-key --from-file=signing.key
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes]
patches:
  - path: reduce.yaml
    target: {kind: Deployment, name: reduce}
