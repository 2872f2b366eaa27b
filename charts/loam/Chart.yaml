apiVersion: v2
name: loam
description: Plans and applies Terraform and OpenTofu modules from Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
annotations:
  licenses: Apache-2.0
