# Needs KEDA, NVIDIA's device plugin, a bucket, and the secret `holdout-jobs`. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: holdout-jobs
resources: [redis.yaml, workers.yaml, monitoring.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/part-of: holdout-jobs}
    includeTemplates: true
images: # point newName at your registry. The tag is the package's version
  - {name: holdout-jobs-cpu, newName: holdout-jobs-cpu, newTag: 0.2.0}
  - {name: holdout-jobs-inference, newName: holdout-jobs-inference, newTag: 0.2.0}
configMapGenerator:
  - name: settings
    literals:
      - JOBS_STORE=s3://holdout/store
      - JOBS_LISTEN_ADDRESS=0.0.0.0
patches:
  - path: program.yaml
    target: {kind: Deployment, name: cpu|gpu|reduce|beat|flower}
  - path: probes.yaml
    target: {kind: Deployment, name: cpu|gpu|reduce}
