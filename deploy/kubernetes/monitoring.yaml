apiVersion: apps/v1
kind: Deployment
metadata: {name: beat}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: beat}
  template:
    metadata:
      labels: {app: beat}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9808"}
    spec:
      containers:
        - name: main
          image: holdout-jobs-cpu
          command: [python, -m, worker, beat]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          livenessProbe:
            tcpSocket: {port: 9808}
            initialDelaySeconds: 30
---
apiVersion: v1
kind: Service
metadata: {name: beat}
spec:
  selector: {app: beat}
  ports: [{name: http, port: 9808}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flower}
spec:
  replicas: 1
  selector:
    matchLabels: {app: flower}
  template:
    metadata:
      labels: {app: flower}
    spec:
      containers:
        - name: main
          image: holdout-jobs-cpu
          command: [python, -m, worker, flower]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          readinessProbe:
            httpGet: {path: /healthcheck, port: 5555}
---
apiVersion: v1
kind: Service
metadata: {name: flower}
spec:
  selector: {app: flower}
  ports: [{name: http, port: 5555}]
