// One account holds the ledger, the queues, the orchestrations' histories and the app's package.
import { grant, roles } from 'roles.bicep'

param name string
param location string
param tags object
param principalId string
param deployerId string
param isPrivate bool
param isLocked bool

var queueNames = [
  'amlherd-requests'
  'amlherd-requests-poison'
  'amlherd-events'
  'amlherd-job-events'
  'amlherd-blob-events'
  'amlherd-blob-events-poison'
]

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
    // A private account admits no address. Its public endpoint stays for Event Grid, which can use no other.
    publicNetworkAccess: 'Enabled'
    networkAcls: { defaultAction: isPrivate ? 'Deny' : 'Allow', bypass: 'AzureServices' }
  }

  resource blobService 'blobServices' = {
    name: 'default'
    // A deleted container can be restored. Soft delete or versions for blobs would keep a copy of every write, and the
    // ledger rewrites its records all day.
    properties: { containerDeleteRetentionPolicy: { enabled: true, days: 30 } }

    resource containers 'containers' = [for container in ['amlherd', 'package']: { name: container }]
  }

  resource queueService 'queueServices' = {
    name: 'default'

    resource queues 'queues' = [for queue in queueNames: { name: queue }]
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

// An Owner has no right to data. These let whoever deploys look at the ledger, and send and read messages.
resource deployersAssignments 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in empty(deployerId) ? [] : [roles.storageBlobDataContributor, roles.storageQueueDataContributor]: {
    scope: account
    name: guid(account.id, deployerId, role)
    // It may be a user or a service principal, so Azure is left to look it up.
    properties: {
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
      principalId: deployerId
    }
  }
]

// This stops the deletion of the resource group too. It does not concern the account's data.
resource lock 'Microsoft.Authorization/locks@2020-05-01' = if (isLocked) {
  scope: account
  name: 'amlherd-ledger'
  properties: { level: 'CanNotDelete', notes: 'This holds the only record of which jobs amlherd has running.' }
}
