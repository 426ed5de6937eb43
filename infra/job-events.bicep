// Azure ML's events, delivered to a queue. With shared keys off, Event Grid needs an identity of its own to send them.
import { roles } from 'roles.bicep'

param name string
param location string
param tags object
param workspaceName string
param storage { subscriptionId: string, resourceGroup: string, name: string }

var storageId = resourceId(storage.subscriptionId, storage.resourceGroup, 'Microsoft.Storage/storageAccounts', storage.name)

resource topic 'Microsoft.EventGrid/systemTopics@2025-02-15' = {
  name: name
  location: location
  tags: tags
  identity: { type: 'SystemAssigned' }
  properties: {
    source: resourceId('Microsoft.MachineLearningServices/workspaces', workspaceName)
    topicType: 'Microsoft.MachineLearningServices.Workspaces'
  }
}

// On the account, since that is what the destination names.
module sender 'storage-role.bicep' = {
  scope: resourceGroup(storage.subscriptionId, storage.resourceGroup)
  params: {
    storageName: storage.name
    role: roles.storageQueueDataMessageSender
    principalId: topic.identity.principalId
  }
}

resource delivery 'Microsoft.EventGrid/systemTopics/eventSubscriptions@2025-02-15' = {
  parent: topic
  name: 'job-events'
  dependsOn: [sender]
  properties: {
    filter: {
      includedEventTypes: [
        'Microsoft.MachineLearningServices.RunStatusChanged'
        'Microsoft.MachineLearningServices.RunCompleted'
      ]
    }
    // An event only brings the next look forward, so an old one is worth nothing.
    retryPolicy: { eventTimeToLiveInMinutes: 60 }
    deliveryWithResourceIdentity: {
      identity: { type: 'SystemAssigned' }
      destination: {
        endpointType: 'StorageQueue'
        properties: { resourceId: storageId, queueName: 'amlherd-job-events', queueMessageTimeToLiveInSeconds: 3600 }
      }
    }
  }
}
