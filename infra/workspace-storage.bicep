// Where the workspace's storage has no keys, the app reads logs and writes manifests there as itself:
// https://learn.microsoft.com/azure/machine-learning/how-to-disable-local-auth-storage
// Only the workspace knows which account that is, and a scope must be known when its module begins. Hence this module.
import { roles } from 'roles.bicep'
import { placeOf } from 'settings.bicep'

param storageId string
param principalId string

var account = placeOf(storageId)

module role 'storage-role.bicep' = {
  scope: resourceGroup(account.subscriptionId, account.resourceGroup)
  params: { storageName: account.name, role: roles.storageBlobDataContributor, principalId: principalId }
}
