apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No `replicas`, so that applying this leaves what `kubectl scale` set.
  selector:
    matchLabels:
      app.kubernetes.io/name: memekin
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: memekin
        app.kubernetes.io/component: worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: worker
      containers:
        - name: memekin
          image: memekin
          args: [--json-logs, run, --role, worker]
          envFrom:
            - secretRef: {name: secrets}
          ports:
            - {name: http, containerPort: 8420}
          startupProbe: # an hour, since a start may back up and migrate the data
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /srv/memekin/memekin.yaml, subPath: memekin.yaml}
            - {name: home, mountPath: /var/lib/memekin}
            - {name: cache, mountPath: /var/cache/memekin}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: home
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: memekin
      app.kubernetes.io/component: worker
