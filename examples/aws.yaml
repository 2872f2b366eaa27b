# Settings in Parameter Store, and a role that may read them. The module has no provider block: its
# region is in the Stack and its keys in a Secret. For AWS itself, drop AWS_ENDPOINT_URL.
#
#     kubectl create secret generic aws-access --from-literal=AWS_ENDPOINT_URL=URL_OF_MOTO \
#       --from-literal=AWS_ACCESS_KEY_ID=ID --from-literal=AWS_SECRET_ACCESS_KEY=KEY
apiVersion: loam.dev/v1alpha1
kind: Stack
metadata:
  name: aws
spec:
  source:
    inline:
      main.tf: |
        variable "settings" { type = map(string) }

        resource "aws_ssm_parameter" "setting" {
          for_each       = var.settings
          name           = "/shop/${each.key}"
          type           = "String"
          insecure_value = each.value
        }

        resource "aws_iam_role" "shop" {
          name = "shop"
          assume_role_policy = jsonencode({
            Version = "2012-10-17"
            Statement = [{
              Effect    = "Allow"
              Action    = "sts:AssumeRole"
              Principal = { Service = "ecs-tasks.amazonaws.com" }
            }]
          })
        }

        data "aws_iam_policy_document" "read" {
          statement {
            actions   = ["ssm:GetParameter"]
            resources = [for setting in aws_ssm_parameter.setting : setting.arn]
          }
        }

        resource "aws_iam_role_policy" "read" {
          name   = "read-settings"
          role   = aws_iam_role.shop.name
          policy = data.aws_iam_policy_document.read.json
        }

        output "role" {
          value = aws_iam_role.shop.arn
        }
  variables:
  - name: settings
    value: {currency: EUR}
  providers:
    aws: {region: eu-west-1}
  runner:
    env:
    - name: AWS_ACCESS_KEY_ID
      valueFrom:
        secretKeyRef: {name: aws-access, key: AWS_ACCESS_KEY_ID}
    - name: AWS_SECRET_ACCESS_KEY
      valueFrom:
        secretKeyRef: {name: aws-access, key: AWS_SECRET_ACCESS_KEY}
    - name: AWS_ENDPOINT_URL
      valueFrom:
        secretKeyRef: {name: aws-access, key: AWS_ENDPOINT_URL}
    - name: AWS_EC2_METADATA_DISABLED
      value: "true"
