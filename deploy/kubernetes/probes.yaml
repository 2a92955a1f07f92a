# The probes of every worker. `health` passes while the pod's worker takes work.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          readinessProbe: # a rollout goes on only once the new workers take work
            exec: {command: [python, -m, worker, health]}
            periodSeconds: 30
            timeoutSeconds: 15
          # A worker that takes no work exits by itself, and is started again. This is for one that is too
          # stuck even for that. It waits a quarter of an hour, since `health` also fails while Redis is away.
          livenessProbe:
            exec: {command: [python, -m, worker, health]}
            periodSeconds: 60
            timeoutSeconds: 15
            failureThreshold: 15
