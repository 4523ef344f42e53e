apiVersion: v2
name: hostwise
description: A polite, crash-safe web crawler, as six services on Kafka.
type: application
version: 1.0.0
appVersion: 1.0.0
kubeVersion: ">=1.27.0-0"
