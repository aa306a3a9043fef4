# The daemons. They need the secrets tenure-tls and tenure-tokens, and the volume claim tenure-modules.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tenure
spec:
  serviceName: tenure-pods
  replicas: 3
  podManagementPolicy: Parallel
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
      terminationGracePeriodSeconds: 45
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
            - {name: metrics, containerPort: 9470}
          # The daemon's memory_budget defaults to 80% of this limit.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # New connections stop arriving before the daemon stops taking them.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tenure, readOnly: true}
            - {name: modules, mountPath: /srv/tenure, readOnly: true}
            - {name: run, mountPath: /run/tenure}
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
        - name: modules
          persistentVolumeClaim: {claimName: tenure-modules, readOnly: true}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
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
apiVersion: v1
kind: Service
metadata:
  name: tenure-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tenure}
  ports: [{name: metrics, port: 9470}]
# nginx looks up names only when it starts, so each daemon has a service, whose address outlasts its pod.
---
apiVersion: v1
kind: Service
metadata:
  name: tenure-0
spec:
  selector: {statefulset.kubernetes.io/pod-name: tenure-0}
  ports: [{name: grpc, port: 7070}]
---
apiVersion: v1
kind: Service
metadata:
  name: tenure-1
spec:
  selector: {statefulset.kubernetes.io/pod-name: tenure-1}
  ports: [{name: grpc, port: 7070}]
---
apiVersion: v1
kind: Service
metadata:
  name: tenure-2
spec:
  selector: {statefulset.kubernetes.io/pod-name: tenure-2}
  ports: [{name: grpc, port: 7070}]
