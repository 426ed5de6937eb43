// The service, in a resource group of its own, beside an Azure ML workspace that already exists.
// main.parameters.json names the variable that sets each parameter.
targetScope = 'subscription'

import {
  areCaps
  areChannels
  arePrices
  areTags
  areTopics
  areWorkspaces
  channelVariable
  entriesOf
  idOf
  isDays
  pairsOf
  placeOf
  workspaceKey
  workspaceOf
  workspaceOfCompute
} from 'settings.bicep'

@description('Tells this deployment from others.')
@minLength(1)
@maxLength(64)
param environmentName string

@description('A region that offers Flex Consumption, and that of the subnet if there is one. The workspace may be in another.')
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

@description('The other workspaces that batches may use, as for AMLHERD_WORKSPACES.')
param otherWorkspaces string = ''

@description('The most jobs that all batches together may have on a compute, as for AMLHERD_CAPS.')
param caps string = ''

@description('What a node of each compute costs for an hour, as for AMLHERD_PRICES.')
param prices string = ''

@description('The currency of those prices, as for AMLHERD_CURRENCY.')
param currency string = ''

@description('How long finished batches are kept, in days, such as 90d. Without it they are kept for ever.')
param keep string = ''

@description('The webhooks that batches can notify, as NAME=ADDRESS with spaces between.')
@secure()
param channels string = ''

@description('The channel of batches that name none.')
param defaultChannel string = ''

@description('The address at which people reach the service, for links in messages, if a gateway stands before it.')
param publicUrl string = ''

@description('Who is told of an alert. Without one, alerts show only in Azure Monitor.')
param alertEmail string = ''

@description('Tags for all that is made, as NAME=VALUE with commas between.')
param tags string = ''

@description('The memory of each machine. The larger has two cores.')
@allowed(['2048', '4096'])
param memoryMb string = '2048'

@description('Whether a machine is always ready for the queue of requests.')
@allowed(['on', 'off'])
param warmQueue string = 'off'

@description('Whether the storage account is locked against deletion.')
@allowed(['on', 'off'])
param lockLedger string = 'on'

@description('The id of a subnet, delegated to Microsoft.App/environments, from which the app reaches everything.')
param subnetId string = ''

@description('With a subnet: the id of another, for the private endpoints of the storage account.')
param endpointSubnetId string = ''

@description('With a subnet: the id of the resource group that has your privatelink zones. Without it, zones are made.')
param dnsGroupId string = ''

@description('Whether Event Grid tells the app when a job changes. Without it the app finds out at its next look.')
@allowed(['on', 'off'])
param jobEvents string = 'off'

@description('The system topics that workspaces already have, with commas between: TOPIC for ours, and WORKSPACE=TOPIC for another.')
param jobEventsTopic string = ''

@description('The id of a storage account, or of one container, whose new blobs are announced to triggers.')
param blobEventsSourceId string = ''

@description('The system topic that this account already has, if it has one.')
param blobEventsTopic string = ''

@description('The object id of whoever deploys, who is let into the ledger and the queues.')
param deployerId string = ''

@description('The output AMLHERD_APP of the last deployment, if there was one.')
param deployedApp string = ''

@description('The output AZURE_RESOURCE_GROUP of the last deployment.')
param deployedGroup string = ''

var name = 'amlherd-${uniqueString(subscription().id, environmentName, location)}'
var isDeployed = deployedApp == name
var workspace = {
  subscriptionId: empty(workspaceSubscriptionId) ? subscription().subscriptionId : workspaceSubscriptionId
  resourceGroup: workspaceResourceGroup
  name: workspaceName
}

// Ours comes first, and each comes once, however often and in whatever way it is listed.
var listed = ['', ...entriesOf(otherWorkspaces, ',')]
var listedKeys = map(listed, text => workspaceKey(text, workspace))
var jobTopics = pairsOf(jobEventsTopic, ',')
var workspaces = map(filter(listed, (text, at) => indexOf(listedKeys, listedKeys[at]) == at), text => {
  place: workspaceOf(text, workspace)
  key: workspaceKey(text, workspace)
  topic: filter(jobTopics, topic => workspaceKey(topic.name, workspace) == workspaceKey(text, workspace))[?0].?value ?? ''
})
// A cap or a price in a workspace that the service does not use would have no effect, so its name must be mistyped.
var unlisted = filter(
  [
    ...map([...pairsOf(caps, ','), ...pairsOf(prices, ',')], each => workspaceOfCompute(each.name))
    ...map(jobTopics, topic => topic.name)
  ],
  text => !contains(listedKeys, workspaceKey(text, workspace))
)

// Declaring a group that exists takes it over (https://github.com/Azure/azure-dev/issues/1782), so ours has a name that
// no other has. Release 0.1.0 named it after the environment. Such a deployment stays there, and the group is left alone.
var isInOldGroup = isDeployed && deployedGroup == 'rg-${environmentName}'
var groupName = isInOldGroup ? deployedGroup : 'rg-${name}'
var storage = { subscriptionId: subscription().subscriptionId, resourceGroup: groupName, name: replace(name, '-', '') }

var hasTwoSubnets = contains(subnetId, '/subnets/') && contains(endpointSubnetId, '/subnets/') && subnetId != endpointSubnetId
var isNetworkWhole = hasTwoSubnets || empty('${subnetId}${endpointSubnetId}${dnsGroupId}')
var isBlobSource = empty(blobEventsSourceId) || contains(blobEventsSourceId, '/storageAccounts/')

var mistakes = filter(
  [
    areWorkspaces(otherWorkspaces) ? '' : 'AMLHERD_WORKSPACES: write each as [[SUBSCRIPTION/]GROUP/]NAME, with commas between.'
    empty(unlisted) ? '' : 'AMLHERD_WORKSPACES: it lacks ${join(union(unlisted, unlisted), ' and ')}, which a cap, a price or a topic names.'
    areCaps(caps) ? '' : 'AMLHERD_CAPS: write each as [WORKSPACE/]COMPUTE=JOBS, with commas between: gpu=16,cpu=200.'
    arePrices(prices) ? '' : 'AMLHERD_PRICES: write each as [WORKSPACE/]COMPUTE=PRICE, with commas between: a100=3.67,cpu=0.19.'
    length(currency) == 0 || length(currency) == 3 ? '' : 'AMLHERD_CURRENCY: write its code, such as EUR.'
    empty(keep) || isDays(keep) ? '' : 'AMLHERD_KEEP: write whole days, as in 90d.'
    empty(publicUrl) || startsWith(publicUrl, 'https://') ? '' : 'AMLHERD_PUBLIC_URL: give an https address.'
    areTags(tags) ? '' : 'AMLHERD_TAGS: write each as NAME=VALUE, with commas between.'
    isNetworkWhole ? '' : 'AMLHERD_SUBNET and AMLHERD_ENDPOINT_SUBNET: give the ids of two different subnets.'
    areTopics(jobEventsTopic) ? '' : 'AMLHERD_JOB_EVENTS_TOPIC: write each as [WORKSPACE=]TOPIC, with commas between.'
    isBlobSource ? '' : 'AMLHERD_BLOB_EVENTS: give the id of a storage account, or of a container.'
  ],
  mistake => !empty(mistake)
)

// The first resource needs these, so none is made while there is a mistake.
var allTags = empty(mistakes)
  ? { ...toObject(pairsOf(tags, ','), tag => tag.name, tag => tag.value), 'azd-env-name': environmentName }
  : fail(join(mistakes, ' '))

// Azure checks a module's scope before it makes anything, and would refuse a mistyped one in words of its own.
var checkedWorkspaces = empty(mistakes) ? workspaces : fail(join(mistakes, ' '))

// Apart from the rest, since a preview leaves out whatever depends on a secret.
var channelVariables = map(pairsOf(channels, ' '), channel => channelVariable(channel.name))
var checkedChannels = !areChannels(channels)
  ? fail('AMLHERD_CHANNELS: write each as NAME=https://..., with spaces between.')
  : empty(defaultChannel) || contains(channelVariables, channelVariable(defaultChannel))
      ? channels
      : fail('AMLHERD_NOTIFY: it names no channel of AMLHERD_CHANNELS.')

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = if (!isInOldGroup) {
  name: 'rg-${name}'
  location: location
  tags: allTags
}

module identity 'identity.bicep' = {
  scope: resourceGroup(groupName)
  dependsOn: [group]
  params: { name: name, location: location, tags: allTags }
}

module account 'storage.bicep' = {
  scope: resourceGroup(groupName)
  params: {
    name: storage.name
    location: location
    tags: allTags
    principalId: identity.outputs.principalId
    deployerId: deployerId
    isPrivate: !empty(subnetId)
    isLocked: lockLedger == 'on'
  }
}

// The app reads its package and its queues through these, so they come before it.
module endpoints 'private-endpoint.bicep' = [
  for service in empty(subnetId) ? [] : ['blob', 'queue', 'table']: {
    scope: resourceGroup(groupName)
    dependsOn: [account]
    params: {
      storageName: storage.name
      service: service
      location: location
      tags: allTags
      subnetId: endpointSubnetId
      appSubnetId: subnetId
      dnsGroupId: dnsGroupId
    }
  }
]

module monitoring 'monitoring.bicep' = {
  scope: resourceGroup(groupName)
  params: {
    name: name
    location: location
    tags: allTags
    principalId: identity.outputs.principalId
    alertEmail: alertEmail
  }
}

// One at a time, since workspaces can share a storage account, and would then write one role assignment at once.
@batchSize(1)
module access 'workspace-access.bicep' = [
  for each in checkedWorkspaces: {
    scope: resourceGroup(each.place.subscriptionId, each.place.resourceGroup)
    params: { workspaceName: each.place.name, principalId: identity.outputs.principalId }
  }
]

module app 'app.bicep' = {
  scope: resourceGroup(groupName)
  dependsOn: [account, endpoints, monitoring]
  params: {
    name: name
    location: location
    tags: allTags
    storageName: storage.name
    subnetId: subnetId
    memoryMb: int(memoryMb)
    isQueueWarm: warmQueue == 'on'
    channels: checkedChannels
    settings: {
      AMLHERD_SUBSCRIPTION_ID: workspace.subscriptionId
      AMLHERD_RESOURCE_GROUP: workspace.resourceGroup
      AMLHERD_WORKSPACE: workspace.name
      AMLHERD_WORKSPACES: otherWorkspaces
      AMLHERD_CAPS: caps
      AMLHERD_PRICES: prices
      AMLHERD_CURRENCY: currency
      AMLHERD_KEEP: keep
      AMLHERD_NOTIFY: defaultChannel
      AMLHERD_PUBLIC_URL: publicUrl
    }
  }
}

// Event Grid can refuse for reasons that a template cannot see: the source has a topic already, or the sender's new role
// has yet to apply. So it waits until the service has been deployed once, and nothing else depends on it.
module jobs 'events.bicep' = [
  for (each, at) in checkedWorkspaces: if (isDeployed && jobEvents == 'on') {
    scope: resourceGroup(each.place.subscriptionId, each.place.resourceGroup)
    dependsOn: [app]
    params: {
      name: at == 0 ? name : '${name}-${uniqueString(each.key)}'
      location: access[at].outputs.location
      tags: allTags
      source: {
        id: idOf(each.place, 'Microsoft.MachineLearningServices/workspaces')
        topicType: 'Microsoft.MachineLearningServices.Workspaces'
      }
      existingTopic: each.topic
      filter: {
        includedEventTypes: [
          'Microsoft.MachineLearningServices.RunStatusChanged'
          'Microsoft.MachineLearningServices.RunCompleted'
        ]
      }
      storage: storage
      queueName: 'amlherd-job-events'
      // Such an event only brings the next look forward, so an old one is worth nothing.
      lifeInMinutes: 60
    }
  }
]

var lake = empty(blobEventsSourceId) ? storage : placeOf(blobEventsSourceId)
var lakeContainer = split(blobEventsSourceId, '/')[?12] ?? ''

resource lakeAccount 'Microsoft.Storage/storageAccounts@2023-05-01' existing = if (isDeployed && !empty(blobEventsSourceId)) {
  scope: resourceGroup(lake.subscriptionId, lake.resourceGroup)
  name: lake.name
}

module blobs 'events.bicep' = if (isDeployed && !empty(blobEventsSourceId)) {
  scope: resourceGroup(lake.subscriptionId, lake.resourceGroup)
  dependsOn: [app]
  params: {
    name: '${name}-blobs'
    location: lakeAccount!.location
    tags: allTags
    source: { id: idOf(lake, 'Microsoft.Storage/storageAccounts'), topicType: 'Microsoft.Storage.StorageAccounts' }
    existingTopic: blobEventsTopic
    filter: {
      includedEventTypes: ['Microsoft.Storage.BlobCreated']
      subjectBeginsWith: empty(lakeContainer) ? '' : '/blobServices/default/containers/${lakeContainer}/'
    }
    storage: storage
    queueName: 'amlherd-blob-events'
  }
}

output AMLHERD_URL string = app.outputs.url
output AMLHERD_APP string = name
output AMLHERD_APP_PRINCIPAL_ID string = identity.outputs.principalId
output AMLHERD_STORAGE_ACCOUNT string = storage.name
output AZURE_RESOURCE_GROUP string = groupName
