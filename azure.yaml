# What `azd up` deploys. See docs/deploying.md.
name: amlherd
services:
  app:
    project: .
    language: ts
    host: function
    # azd runs `npm run build`, which leaves the whole app here. Nothing is installed or built in Azure.
    dist: dist/app
    remoteBuild: false
