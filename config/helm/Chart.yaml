apiVersion: v2
name: nsjudge
description: The API and the workers of nsjudge. Redis and the blob store are yours.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.33.0-0"
