# The daemons. They need the secrets tenure-tls, tenure-tokens and tenure-database.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: tenure}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tenure}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9470"
    spec:
      automountServiceAccountToken: false
      # Or the service named tenure would set variables named TENURE_*.
      enableServiceLinks: false
      # The preStop sleep, then drain_timeout, and a little more.
      terminationGracePeriodSeconds: 50
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tenure}
      containers:
        - name: tenured
          image: tenure
          args: [--config, /etc/tenure/tenure.yaml]
          ports:
            - {name: grpc, containerPort: 7070}
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 9470}
          # The daemon's memory_budget defaults to 80% of this limit.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
          # Not /healthz, which also fails when the database is long away. A restart would not help then.
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New connections stop arriving before the daemon stops taking them.
            preStop:
              exec: {command: [sleep, "10"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tenure, readOnly: true}
            - {name: run, mountPath: /run/tenure}
            - {name: module-cache, mountPath: /var/tmp}
      volumes:
        # One volume, so that the file, the tokens and the certificate change together.
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: tenure}
              - secret:
                  name: tenure-tls
                  items: [{key: tls.crt, path: tls/tls.crt}, {key: tls.key, path: tls/tls.key}]
              - secret: {name: tenure-tokens}
              - secret:
                  name: tenure-database
                  items: [{key: password, path: database/password}, {key: ca.crt, path: database/ca.crt}]
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: module-cache
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tenure}
---
# Its name has the address of each daemon that is ready, which is how the proxy finds them.
apiVersion: v1
kind: Service
metadata:
  name: tenure-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tenure}
  ports: [{name: grpc, port: 7070}, {name: https, port: 8443}, {name: metrics, port: 9470}]
