// Where the app's log goes, and the alerts that read it. src/engine/log.ts lists the events.
import { grant, roles } from 'roles.bicep'

param name string
param location string
param tags object
param principalId string
param alertEmail string

// Each fires on at least `count` of its event in 15 minutes, unless it has another `operator`.
var alerts { name: string, description: string, event: string, count: int?, operator: 'LessThan'? }[] = [
  {
    name: 'poison-message'
    description: 'A request met a fault at every try, and has not been carried out. /api/poisoned lists it.'
    event: 'request.poisoned'
  }
  {
    name: 'silent-batch'
    description: 'A batch missed its heartbeat, and its orchestration was replaced.'
    event: 'batch.silent'
  }
  {
    name: 'stalled-batch'
    description: 'A batch is on hold, or has waited 15 minutes on a fault. `amlherd status` says why.'
    event: 'batch.stalled'
  }
  {
    name: 'failing-requests'
    description: 'HTTP requests are being answered with 500 or 503. The log says why.'
    event: 'http.failed'
    count: 5
  }
  {
    name: 'failed-firing'
    description: 'A schedule or a trigger could not start its batch. `amlherd schedule` and `amlherd trigger` say why.'
    event: 'firing.failed'
  }
  {
    name: 'lost-notice'
    description: 'A channel took no message however often it was tried, so a team may not know of a failure.'
    event: 'notice.dropped'
  }
  // An app that is down logs nothing, not even that its batches are silent.
  {
    name: 'silent-app'
    description: 'No sweep has succeeded for 15 minutes, so nothing is watching over the batches. See /api/health.'
    event: 'sweep.finished'
    operator: 'LessThan'
  }
]

resource logs 'Microsoft.OperationalInsights/workspaces@2023-09-01' = {
  name: name
  location: location
  tags: tags
  properties: { sku: { name: 'PerGB2018' }, retentionInDays: 30 }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: name
  location: location
  tags: tags
  kind: 'web'
  properties: { Application_Type: 'web', WorkspaceResourceId: logs.id, DisableLocalAuth: true }
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: insights
  name: guid(insights.id, principalId, roles.monitoringMetricsPublisher)
  properties: grant(roles.monitoringMetricsPublisher, principalId)
}

resource recipients 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: name
  location: 'global'
  tags: tags
  properties: {
    enabled: true
    groupShortName: 'amlherd'
    emailReceivers: empty(alertEmail) ? [] : [{ name: 'owner', emailAddress: alertEmail, useCommonAlertSchema: true }]
  }
}

resource rules 'Microsoft.Insights/scheduledQueryRules@2023-12-01' = [
  for alert in alerts: {
    name: '${name}-${alert.name}'
    location: location
    tags: tags
    properties: {
      displayName: 'amlherd: ${alert.name}'
      description: alert.description
      enabled: true
      severity: 1
      scopes: [insights.id]
      evaluationFrequency: 'PT5M'
      windowSize: 'PT15M'
      autoMitigate: true
      // The log is empty when the rule is made.
      skipQueryValidation: true
      criteria: {
        allOf: [
          {
            query: 'traces | where message startswith_cs \'{"event":"${alert.event}"\''
            timeAggregation: 'Count'
            operator: alert.?operator ?? 'GreaterThanOrEqual'
            threshold: alert.?count ?? 1
            failingPeriods: { numberOfEvaluationPeriods: 1, minFailingPeriodsToAlert: 1 }
          }
        ]
      }
      actions: { actionGroups: [recipients.id] }
    }
  }
]
