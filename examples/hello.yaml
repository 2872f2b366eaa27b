# An inline module whose variables come from a literal, a ConfigMap and a Secret. Its plans wait for
#
#     kubectl annotate --overwrite stack/hello loam.dev/approve=PLAN_ID
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-settings
data:
  environment: staging
---
apiVersion: v1
kind: Secret
metadata:
  name: hello-credentials
stringData:
  user: example-admin
---
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: hello
spec:
  source:
    inline:
      main.tf: |
        variable "environment" { type = string }
        variable "password_length" { type = number }
        variable "user" { type = string }

        resource "random_pet" "server" {
          prefix = var.environment
        }

        resource "random_password" "admin" {
          length  = var.password_length
          special = false
        }

        output "server" {
          value = random_pet.server.id
        }

        output "url" {
          value     = "postgres://${var.user}:${random_password.admin.result}@${random_pet.server.id}"
          sensitive = true
        }
  variablesFrom:
  - configMapRef: {name: hello-settings}
  variables:
  - name: password_length
    value: 24
  - name: user
    valueFrom:
      secretKeyRef: {name: hello-credentials, key: user}
  outputs:
    secret: {name: hello-connection}
    configMap: {name: hello-info}
