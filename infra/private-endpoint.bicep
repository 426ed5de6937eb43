// One service of the storage account, inside the virtual network, with the DNS that leads there.
param storageName string
param service string
param location string
param tags object
param subnetId string
param appSubnetId string
param dnsGroupId string

var name = '${storageName}-${service}'
var zoneName = 'privatelink.${service}.${environment().suffixes.storage}'

resource endpoint 'Microsoft.Network/privateEndpoints@2024-05-01' = {
  name: name
  location: location
  tags: tags
  properties: {
    subnet: { id: subnetId }
    customNetworkInterfaceName: name
    privateLinkServiceConnections: [
      {
        name: service
        properties: {
          privateLinkServiceId: resourceId('Microsoft.Storage/storageAccounts', storageName)
          groupIds: [service]
        }
      }
    ]
  }

  resource inYourZone 'privateDnsZoneGroups' = if (!empty(dnsGroupId)) {
    name: 'default'
    properties: {
      privateDnsZoneConfigs: [
        {
          name: service
          properties: { privateDnsZoneId: '${dnsGroupId}/providers/Microsoft.Network/privateDnsZones/${zoneName}' }
        }
      ]
    }
  }
}

module ownZone 'private-name.bicep' = if (empty(dnsGroupId)) {
  dependsOn: [endpoint]
  params: {
    hostName: '${storageName}.${zoneName}'
    interfaceName: name
    networkId: join(take(split(appSubnetId, '/'), 9), '/')
    tags: tags
  }
}
