// One role on a storage account in another resource group, which only a module of its own can reach.
import { grant } from 'roles.bicep'

param storageName string
param role string
param principalId string

resource account 'Microsoft.Storage/storageAccounts@2023-05-01' existing = {
  name: storageName
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: account
  name: guid(account.id, principalId, role)
  properties: grant(role, principalId)
}
