// Lets the app run jobs in the workspace. The workspace itself is not changed.
import { grant, roles } from 'roles.bicep'

param workspaceName string
param principalId string

resource workspace 'Microsoft.MachineLearningServices/workspaces@2024-10-01' existing = {
  name: workspaceName
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: workspace
  name: guid(workspace.id, principalId, roles.azureMlDataScientist)
  properties: grant(roles.azureMlDataScientist, principalId)
}

module storage 'workspace-storage.bicep' = {
  params: { storageId: workspace.properties.storageAccount, principalId: principalId }
}

output location string = workspace.location
