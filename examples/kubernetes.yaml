# A typed resource and a plain manifest, in the cluster that a Secret names:
#
#     kubectl create secret generic cluster-access --from-literal=KUBE_HOST=URL \
#       --from-literal=KUBE_TOKEN=TOKEN --from-file=KUBE_CLUSTER_CA_CERT_DATA=ca.crt
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: kubernetes
spec:
  source:
    inline:
      main.tf: |
        variable "currency" { type = string }

        resource "kubernetes_service_account_v1" "shop" {
          metadata {
            name      = "shop"
            namespace = "default"
          }
        }

        resource "kubernetes_manifest" "settings" {
          manifest = {
            apiVersion = "v1"
            kind       = "ConfigMap"
            metadata   = { name = "shop-settings", namespace = "default" }
            data = {
              account  = kubernetes_service_account_v1.shop.metadata[0].name
              currency = var.currency
            }
          }

          # Takes back a field that someone has edited by hand.
          field_manager {
            force_conflicts = true
          }
        }
  variables:
  - {name: currency, value: EUR}
  runner:
    envFrom:
    - secretRef: {name: cluster-access}
