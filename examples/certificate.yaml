# A module in a ConfigMap, with a variable file. The key and certificate end up in a Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: certificate-module
data:
  main.tf: |
    variable "hosts" { type = list(string) }
    variable "days" { type = number }

    resource "tls_private_key" "this" {
      algorithm   = "ECDSA"
      ecdsa_curve = "P256"
    }

    resource "tls_self_signed_cert" "this" {
      private_key_pem       = tls_private_key.this.private_key_pem
      dns_names             = var.hosts
      validity_period_hours = var.days * 24
      allowed_uses          = ["digital_signature", "server_auth"]

      subject {
        common_name = var.hosts[0]
      }
    }

    output "certificate" {
      value = tls_self_signed_cert.this.cert_pem
    }

    output "key" {
      value     = tls_private_key.this.private_key_pem
      sensitive = true
    }
  prod.tfvars: |
    days = 90
---
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: certificate
spec:
  source:
    configMap: {name: certificate-module}
  varFiles: [prod.tfvars]
  variables:
  - name: hosts
    value: [shop.example.com, www.example.com]
  outputs:
    secret: {name: shop-certificate}
