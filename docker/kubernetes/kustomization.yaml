apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# Where you pushed the image.
images:
  - name: parlance
    newName: registry.example.org/parlance
    newTag: cpu

# Every server gets these as variables, so a PARLANCE_MODEL here is the same on all of them.
configMapGenerator:
  - name: parlance
    literals:
      - BUCKET_URL=s3://parlance/main
      - AWS_ENDPOINT_URL=https://s3.example.org
      - AWS_REGION=us-east-1
      - PARLANCE_LOG_FORMAT=json
      # A volume's root is not the server's own, so the server could not make that private.
      - PARLANCE_DATA_DIR=/data/parlance

resources:
  - primary.yaml
  - replicas.yaml
  - autoscaler.yaml

patches:
  - path: pod.yaml
    target:
      kind: StatefulSet|Deployment

labels:
  - pairs:
      app.kubernetes.io/name: parlance
    includeSelectors: true
