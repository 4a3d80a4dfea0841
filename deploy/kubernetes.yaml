# Three nodes. Set the image below, and make the secret first:
#
#   kubectl create secret generic rove --from-literal=secret="$(rove keygen)" --from-literal=database=postgres://...
apiVersion: v1
kind: ConfigMap
metadata:
  name: rove
data:
  society.yaml: |
    society: shop
    limits: {drain: 1m}
    nodes:
      - name: rove-0
        agents:
          - {name: greeter, kind: echo}
      - name: rove-1
      - name: rove-2
---
apiVersion: v1
kind: Service
metadata:
  name: rove
spec:
  clusterIP: None
  # Nodes look for each other before they are ready.
  publishNotReadyAddresses: true
  selector: {app: rove}
  ports:
    - {name: admin, port: 7103}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rove
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: rove}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rove
spec:
  serviceName: rove
  replicas: 3
  # Pods start together. An update still replaces them one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {app: rove}
  template:
    metadata:
      labels: {app: rove}
    spec:
      # SIGTERM drains the node, which may take limits.drain.
      terminationGracePeriodSeconds: 90
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rove
          image: registry.example.org/rove:v0.1.0
          args:
            - run
            - /etc/rove/society.yaml
            - --name=$(POD_NAME)
            # Further replicas join through these too, and need no entry in the file.
            - --join=rove-0.rove:7101,rove-1.rove:7101,rove-2.rove:7101
            - --gossip=0.0.0.0:7101
            - --advertise=$(POD_IP):7101
            - --listen=0.0.0.0:7102
            - --link-advertise=$(POD_IP):7102
            - --admin=0.0.0.0:7103
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: ROVE_SECRET
              valueFrom: {secretKeyRef: {name: rove, key: secret}}
            # Needed if anything is durable: pods share no SQLite file.
            - name: ROVE_DATABASE
              valueFrom: {secretKeyRef: {name: rove, key: database, optional: true}}
          ports:
            - {name: gossip, containerPort: 7101}
            - {name: gossip-udp, containerPort: 7101, protocol: UDP}
            - {name: link, containerPort: 7102}
            - {name: admin, containerPort: 7103}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 8
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: society, mountPath: /etc/rove, readOnly: true}
            - {name: data, mountPath: /var/lib/rove}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: society, configMap: {name: rove}}
        - {name: tmp, emptyDir: {}}
  # A node's folder records what it gave away, so that a restart starts no second copy.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
