// A resource's events, delivered to one of our queues. With shared keys off, Event Grid sends them as the topic's identity.
// That must be system-assigned to pass the account's firewall, since delivery can use no private endpoint:
// https://learn.microsoft.com/azure/event-grid/managed-service-identity
import { roles } from 'roles.bicep'
import { idOf, Place } from 'settings.bicep'

param name string
@description('A system topic must be in the region of its source, as in its resource group.')
param location string
param tags object
param source { id: string, topicType: string }
@description('A source can have only one. It is used as it is.')
param existingTopic string
param filter resourceInput<'Microsoft.EventGrid/systemTopics/eventSubscriptions@2025-02-15'>.properties.filter
param storage Place
param queueName string
@description('After this long an event is dropped. Without it, it is tried for a day and then stays in the queue until read.')
param lifeInMinutes int?

var topicName = empty(existingTopic) ? name : existingTopic

resource newTopic 'Microsoft.EventGrid/systemTopics@2025-02-15' = if (empty(existingTopic)) {
  name: name
  location: location
  tags: tags
  identity: { type: 'SystemAssigned' }
  properties: { source: source.id, topicType: source.topicType }
}

resource oldTopic 'Microsoft.EventGrid/systemTopics@2025-02-15' existing = if (!empty(existingTopic)) {
  name: topicName
}

// On the account, since that is what the destination names.
module sender 'storage-role.bicep' = {
  scope: resourceGroup(storage.subscriptionId, storage.resourceGroup)
  params: {
    storageName: storage.name
    role: roles.storageQueueDataMessageSender
    principalId: empty(existingTopic) ? newTopic!.identity.principalId : oldTopic!.identity.principalId
  }
}

resource delivery 'Microsoft.EventGrid/systemTopics/eventSubscriptions@2025-02-15' = {
  // In a topic that is not ours, another deployment of amlherd may have a subscription too.
  #disable-next-line use-parent-property
  name: '${topicName}/${empty(existingTopic) ? replace(queueName, 'amlherd-', '') : name}'
  dependsOn: [sender]
  properties: {
    filter: filter
    retryPolicy: { eventTimeToLiveInMinutes: lifeInMinutes ?? 1440 }
    deliveryWithResourceIdentity: {
      identity: { type: 'SystemAssigned' }
      destination: {
        endpointType: 'StorageQueue'
        properties: {
          resourceId: idOf(storage, 'Microsoft.Storage/storageAccounts')
          queueName: queueName
          queueMessageTimeToLiveInSeconds: lifeInMinutes == null ? -1 : lifeInMinutes! * 60
        }
      }
    }
  }
}
