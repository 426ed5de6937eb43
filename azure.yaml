# What `azd up` deploys. See docs/operating/deploying.md.
name: amlherd
services:
  app:
    project: .
    language: ts
    host: function
    # azd runs `npm run build`, which leaves the whole app here. Nothing is installed or built in Azure.
    dist: dist/app
    remoteBuild: false
# `azd down` deletes whole resource groups, and may count the workspace's among them because the template adds to it:
# https://github.com/Azure/azure-dev/issues/2916
hooks:
  predown:
    posix:
      shell: sh
      run: echo 'azd down could delete your workspace too. See "Removing it" in docs/operating/deploying.md.' >&2; exit 1
    windows:
      shell: pwsh
      run: throw 'azd down could delete your workspace too. See "Removing it" in docs/operating/deploying.md.'
