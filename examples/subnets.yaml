# A child module called once for each zone. It needs no provider.
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: subnets
spec:
  source:
    inline:
      main.tf: |
        variable "zones" { type = map(number) }

        module "subnet" {
          source   = "./modules/subnet"
          for_each = var.zones
          number   = each.value
        }

        output "ranges" {
          value = { for zone, subnet in module.subnet : zone => subnet.range }
        }
      modules/subnet/main.tf: |
        variable "number" { type = number }

        resource "terraform_data" "range" {
          input = cidrsubnet("10.0.0.0/16", 8, var.number)
        }

        output "range" {
          value = terraform_data.range.output
        }
  variables:
  - name: zones
    value: {a: 1, b: 2}
