# shardway as a sidecar: it starts before the application, and stops after it.
# The Secret "shop" has APP_PASSWORD, SHARD_A and SHARD_B.
apiVersion: v1
kind: Pod
metadata:
  name: shop
spec:
  terminationGracePeriodSeconds: 60
  initContainers:
    - name: shardway
      image: shardway    # your own, built from the Containerfile here
      restartPolicy: Always
      args: [serve, --log-format, json]
      envFrom:
        - secretRef: {name: shop}
      env:
        - name: SHARDWAY_CONFIG
          value: |
            listen: 127.0.0.1:6432
            admin: 0.0.0.0:6480
            database: shop
            users: {app: "${APP_PASSWORD}"}
            shards:
              a: ${SHARD_A}
              b: ${SHARD_B}
            tables:
              customer: {strategy: round_robin}
              orders:   {strategy: key_affinity, parent: customer}
      # No readiness probe: while one shard is down, the others still serve.
      startupProbe:
        httpGet: {path: /readyz, port: 6480}
        periodSeconds: 1
        failureThreshold: 120
      livenessProbe:
        httpGet: {path: /healthz, port: 6480}
      resources:
        requests: {cpu: 100m, memory: 64Mi}
  containers:
    - name: app
      image: shop
      env:
        - {name: PGHOST, value: 127.0.0.1}
        - {name: PGPORT, value: "6432"}
        - {name: PGUSER, value: app}
        - {name: PGDATABASE, value: shop}
        - name: PGPASSWORD
          valueFrom: {secretKeyRef: {name: shop, key: APP_PASSWORD}}
