// The service, in a resource group of its own, beside an Azure ML workspace that already exists.
targetScope = 'subscription'

@description('Names the resource group, and tells this deployment from others.')
@minLength(1)
@maxLength(64)
param environmentName string

@description('A region that offers Flex Consumption. It need not be the region of the workspace.')
@minLength(1)
param location string

@description('The Azure ML workspace in which jobs run.')
@minLength(1)
param workspaceName string

@description('The resource group of the workspace.')
@minLength(1)
param workspaceResourceGroup string

@description('The subscription of the workspace, if it is not this one.')
param workspaceSubscriptionId string = ''

@description('The most jobs that all batches together may have on a compute, as for AMLHERD_CAPS.')
param caps string = ''

@description('Who is told of an alert. Without one, alerts show only in Azure Monitor.')
param alertEmail string = ''

@description('Whether Event Grid tells the app when a job changes. Without it the app finds out at its next look.')
@allowed(['on', 'off'])
param jobEvents string = 'on'

var workspace = {
  subscriptionId: empty(workspaceSubscriptionId) ? subscription().subscriptionId : workspaceSubscriptionId
  resourceGroup: workspaceResourceGroup
  name: workspaceName
}
var name = 'amlherd-${uniqueString(subscription().id, environmentName, location)}'
var storageName = replace(name, '-', '')
var tags = { 'azd-env-name': environmentName }

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: 'rg-${environmentName}'
  location: location
  tags: tags
}

module identity 'identity.bicep' = {
  scope: group
  params: { name: name, location: location, tags: tags }
}

module storage 'storage.bicep' = {
  scope: group
  params: { name: storageName, location: location, tags: tags, principalId: identity.outputs.principalId }
}

module monitoring 'monitoring.bicep' = {
  scope: group
  params: {
    name: name
    location: location
    tags: tags
    principalId: identity.outputs.principalId
    alertEmail: alertEmail
  }
}

module access 'workspace-access.bicep' = {
  scope: resourceGroup(workspace.subscriptionId, workspace.resourceGroup)
  params: { workspaceName: workspace.name, principalId: identity.outputs.principalId }
}

module app 'app.bicep' = {
  scope: group
  dependsOn: [storage, monitoring]
  params: { name: name, location: location, tags: tags, storageName: storageName, workspace: workspace, caps: caps }
}

// A system topic must be in the resource group and the region of its source.
module events 'job-events.bicep' = if (jobEvents == 'on') {
  scope: resourceGroup(workspace.subscriptionId, workspace.resourceGroup)
  dependsOn: [storage]
  params: {
    name: name
    location: access.outputs.location
    tags: tags
    workspaceName: workspace.name
    storage: { subscriptionId: subscription().subscriptionId, resourceGroup: group.name, name: storageName }
  }
}

output AMLHERD_URL string = app.outputs.url
output AMLHERD_APP string = name
output AMLHERD_STORAGE_ACCOUNT string = storageName
output AZURE_RESOURCE_GROUP string = group.name
