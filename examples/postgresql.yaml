# A database and its owner, whose new password ends up in a Secret. Another Secret names the server:
#
#     kubectl create secret generic postgresql-access --from-literal=PGHOST=HOST \
#       --from-literal=PGUSER=postgres --from-literal=PGPASSWORD=PASSWORD
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: postgresql
spec:
  source:
    inline:
      main.tf: |
        terraform {
          required_providers {
            postgresql = { source = "cyrilgdn/postgresql", version = "~> 1.26" }
          }
        }

        variable "connection_limit" { type = number }

        resource "random_password" "shop" {
          length  = 24
          special = false
        }

        resource "postgresql_role" "shop" {
          name             = "shop"
          login            = true
          password         = random_password.shop.result
          connection_limit = var.connection_limit
        }

        resource "postgresql_database" "shop" {
          name  = "shop"
          owner = postgresql_role.shop.name
        }

        output "password" {
          value     = postgresql_role.shop.password
          sensitive = true
        }
  variables:
  - {name: connection_limit, value: 10}
  runner:
    envFrom:
    - secretRef: {name: postgresql-access}
  outputs:
    secret: {name: shop-database}
