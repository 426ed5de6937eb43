// The Functions app, on Flex Consumption. No setting holds a secret: it reaches everything as its identity.
param name string
param location string
param tags object
param storageName string
param workspace { subscriptionId: string, resourceGroup: string, name: string }
param caps string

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
    functionAppConfig: {
      runtime: { name: 'node', version: '22' }
      scaleAndConcurrency: {
        instanceMemoryMB: 2048
        maximumInstanceCount: 40
        // A batch spends its life on timers, which an app that has scaled to zero may be slow to wake for:
        // https://github.com/Azure/azure-functions-durable-extension/issues/648
        alwaysReady: [{ name: 'durable', instanceCount: 1 }]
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
        { name: 'AMLHERD_SUBSCRIPTION_ID', value: workspace.subscriptionId }
        { name: 'AMLHERD_RESOURCE_GROUP', value: workspace.resourceGroup }
        { name: 'AMLHERD_WORKSPACE', value: workspace.name }
        { name: 'AMLHERD_CAPS', value: caps }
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
