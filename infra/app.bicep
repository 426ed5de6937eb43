// The Functions app, on Flex Consumption. It reaches everything as its identity, and its only secrets are the channels.
import { channelVariable, pairsOf } from 'settings.bicep'

param name string
param location string
param tags object
param storageName string
param subnetId string
param memoryMb int
param isQueueWarm bool
param settings { *: string }
@secure()
param channels string

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: name
}

resource insights 'Microsoft.Insights/components@2020-02-02' existing = {
  name: name
}

func endpoint(account string, service string) string => 'https://${account}.${service}.${environment().suffixes.storage}'

resource plan 'Microsoft.Web/serverfarms@2024-11-01' = {
  name: name
  location: location
  tags: tags
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

resource site 'Microsoft.Web/sites@2024-11-01' = {
  name: name
  location: location
  tags: { ...tags, 'azd-service-name': 'app' }
  kind: 'functionapp,linux'
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${identity.id}': {} } }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    keyVaultReferenceIdentity: identity.id
    virtualNetworkSubnetId: empty(subnetId) ? null : subnetId
    functionAppConfig: {
      runtime: { name: 'node', version: '22' }
      scaleAndConcurrency: {
        instanceMemoryMB: memoryMb
        maximumInstanceCount: 40
        // A batch spends its life on timers, which an app that has scaled to zero may be slow to wake for:
        // https://github.com/Azure/azure-functions-durable-extension/issues/648
        // The function that reads requests scales by itself, and can take two minutes to wake:
        // https://github.com/Azure/azure-functions-host/issues/10706
        alwaysReady: map(['durable', ...(isQueueWarm ? ['function:requests'] : [])], group => {
          name: group
          instanceCount: 1
        })
      }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: '${endpoint(storageName, 'blob')}/package'
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identity.id }
        }
      }
    }
    siteConfig: {
      minTlsVersion: '1.2'
      appSettings: [
        ...map(items(settings), setting => { name: setting.key, value: setting.value })
        ...map(pairsOf(channels, ' '), channel => { name: channelVariable(channel.name), value: channel.value })
        { name: 'AMLHERD_ARM_ENDPOINT', value: environment().resourceManager }
        { name: 'AZURE_CLIENT_ID', value: identity.properties.clientId }
        { name: 'AzureWebJobsStorage__blobServiceUri', value: endpoint(storageName, 'blob') }
        { name: 'AzureWebJobsStorage__queueServiceUri', value: endpoint(storageName, 'queue') }
        { name: 'AzureWebJobsStorage__tableServiceUri', value: endpoint(storageName, 'table') }
        { name: 'AzureWebJobsStorage__credential', value: 'managedidentity' }
        { name: 'AzureWebJobsStorage__clientId', value: identity.properties.clientId }
        { name: 'APPLICATIONINSIGHTS_CONNECTION_STRING', value: insights.properties.ConnectionString }
        {
          name: 'APPLICATIONINSIGHTS_AUTHENTICATION_STRING'
          value: 'ClientId=${identity.properties.clientId};Authorization=AAD'
        }
      ]
    }
  }
}

output url string = 'https://${site.properties.defaultHostName}'
