# A release of a chart that is part of the source, in the cluster that a Secret names:
#
#     kubectl create secret generic cluster-access --from-literal=KUBE_HOST=URL \
#       --from-literal=KUBE_TOKEN=TOKEN --from-file=KUBE_CLUSTER_CA_CERT_DATA=ca.crt
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: helm
spec:
  source:
    inline:
      main.tf: |
        variable "greeting" { type = string }

        resource "helm_release" "banner" {
          name      = "banner"
          namespace = "default"
          chart     = "${path.module}/chart"
          set       = [{ name = "greeting", value = var.greeting }]
        }

        output "revision" {
          value = helm_release.banner.metadata.revision
        }
      chart/Chart.yaml: |
        apiVersion: v2
        name: banner
        version: 0.1.0
      chart/templates/configmap.yaml: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {{ .Release.Name }}
        data:
          greeting: {{ .Values.greeting | quote }}
  variables:
  - {name: greeting, value: Welcome}
  runner:
    envFrom:
    - secretRef: {name: cluster-access}
