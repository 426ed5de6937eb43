// One account holds the ledger, the queues, the orchestrations' histories and the app's package.
import { grant, roles } from 'roles.bicep'

param name string
param location string
param tags object
param principalId string

resource account 'Microsoft.Storage/storageAccounts@2023-05-01' = {
  name: name
  location: location
  tags: tags
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    allowSharedKeyAccess: false
    allowBlobPublicAccess: false
    defaultToOAuthAuthentication: true
    minimumTlsVersion: 'TLS1_2'
    supportsHttpsTrafficOnly: true
  }

  resource blobService 'blobServices' = {
    name: 'default'

    resource containers 'containers' = [for container in ['amlherd', 'package']: { name: container }]
  }

  resource queueService 'queueServices' = {
    name: 'default'

    resource queues 'queues' = [
      for queue in ['amlherd-requests', 'amlherd-requests-poison', 'amlherd-events', 'amlherd-job-events']: { name: queue }
    ]
  }
}

// On the whole account, since the Functions host and the Durable extension make containers, queues and tables of their own.
resource assignments 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in [roles.storageBlobDataOwner, roles.storageQueueDataContributor, roles.storageTableDataContributor]: {
    scope: account
    name: guid(account.id, principalId, role)
    properties: grant(role, principalId)
  }
]
