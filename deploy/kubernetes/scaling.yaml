# A busy run queues two messages for each process, so four for each pod. With a target of two a pod, the
# pods double for as long as the run has shards to spare.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: cpu}
spec:
  scaleTargetRef: {name: cpu}
  minReplicaCount: 1
  maxReplicaCount: 20
  pollingInterval: 15
  triggers:
    - type: redis
      metadata:
        address: redis.holdout-jobs.svc:6379
        listName: cpu
        listLength: "2"
      authenticationRef: {name: redis}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: redis}
spec:
  secretTargetRef:
    - {parameter: password, name: holdout-jobs, key: REDIS_PASSWORD}
