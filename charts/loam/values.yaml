# The controller's image. Left empty, the chart installs the CRDs, the service account and its
# rights, and you run `loam controller` yourself.
image: ""
imagePullSecrets: []

# Environment variables of the controller, such as TF_CLI_CONFIG_FILE, and volumes for the files
# that they name.
env: []
volumes: []
volumeMounts: []

# The size of the cache of sources and providers.
cacheMiB: 10240

# Process runners share the controller's limits.
resources:
  requests:
    cpu: 100m
    memory: 256Mi

nodeSelector: {}
tolerations: []
