// A DNS zone for one host alone. A network can be linked to only one zone of a name, and that of a private workspace
// usually has the zone for all of Blob Storage. A second would be refused, or would hide the workspace's own account.
param hostName string
param interfaceName string
param networkId string
param tags object

resource interface 'Microsoft.Network/networkInterfaces@2024-05-01' existing = {
  name: interfaceName
}

resource zone 'Microsoft.Network/privateDnsZones@2024-06-01' = {
  name: hostName
  location: 'global'
  tags: tags

  resource address 'A' = {
    name: '@'
    properties: {
      ttl: 60
      aRecords: [{ ipv4Address: interface.properties.ipConfigurations[0].properties.privateIPAddress }]
    }
  }

  resource link 'virtualNetworkLinks' = {
    name: 'app'
    location: 'global'
    tags: tags
    properties: { virtualNetwork: { id: networkId }, registrationEnabled: false }
  }
}
