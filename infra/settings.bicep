// Reads and checks settings that are given as text, so that a mistyped one stops the deployment and not the app.
// Bicep has no regular expressions. `npm run test:infra` holds these checks against the app's own.

func isMadeOf(text string, letters string) bool =>
  !empty(text) && empty(filter(range(0, length(text)), at => !contains(letters, toLower(substring(text, at, 1)))))

func isName(text string) bool => isMadeOf(text, 'abcdefghijklmnopqrstuvwxyz0123456789_-')

func isCount(text string) bool => isMadeOf(text, '0123456789') && !startsWith(text, '0')

@export()
func entriesOf(list string, separator string) string[] =>
  filter(map(split(list, separator), entry => trim(entry)), entry => !empty(entry))

@description('The entries of a list such as `a=1,b=2`. One without `=` has an empty name.')
@export()
func pairsOf(list string, separator string) { name: string, value: string }[] =>
  map(entriesOf(list, separator), entry => {
    name: trim(take(entry, indexOf(entry, '=')))
    value: trim(skip(entry, indexOf(entry, '=') + 1))
  })

@export()
func areTags(list string) bool => empty(filter(pairsOf(list, ','), tag => empty(tag.name)))

func isGroup(text string) bool => isMadeOf(text, 'abcdefghijklmnopqrstuvwxyz0123456789_-.()')

@description('Whether these are the parts of `[[SUBSCRIPTION/]GROUP/]NAME`.')
func isWorkspace(parts string[]) bool =>
  length(parts) <= 3 && empty(filter(parts, (part, at) => at == length(parts) - 2 ? !isGroup(part) : !isName(part)))

@export()
func areWorkspaces(list string) bool => empty(filter(entriesOf(list, ','), entry => !isWorkspace(split(entry, '/'))))

@description('What stands before the last slash of `WORKSPACE/COMPUTE`, or nothing.')
@export()
func workspaceOfCompute(text string) string => take(text, lastIndexOf(text, '/'))

func isCompute(text string) bool =>
  isName(replace(last(split(text, '/'))!, 'azureml:', '')) && (!contains(text, '/') || isWorkspace(split(workspaceOfCompute(text), '/')))

@export()
func areCaps(list string) bool => empty(filter(pairsOf(list, ','), cap => !isCompute(cap.name) || !isCount(cap.value)))

func isPrice(parts string[]) bool => length(parts) <= 2 && empty(filter(parts, part => empty(part) || !isCount('1${part}')))

@export()
func arePrices(list string) bool =>
  empty(filter(pairsOf(list, ','), each => !isCompute(each.name) || !isPrice(split(each.value, '.'))))

@description('Whether each entry is `TOPIC` or `WORKSPACE=TOPIC`.')
@export()
func areTopics(list string) bool => empty(filter(pairsOf(list, ','), topic => !isName(topic.value)))

@export()
func isDays(text string) bool => endsWith(text, 'd') && isCount(take(text, length(text) - 1))

@export()
func channelVariable(channel string) string => 'AMLHERD_NOTIFY_${toUpper(replace(channel, '-', '_'))}'

func isWebhook(text string) bool =>
  !empty(filter(
    ['https://', 'slack+https://', 'teams+https://', 'json+https://', '@Microsoft.KeyVault('],
    start => startsWith(text, start) && text != start
  ))

@export()
func areChannels(list string) bool =>
  empty(filter(pairsOf(list, ' '), channel => !isName(channel.name) || !isWebhook(channel.value)))

@export()
type Place = { subscriptionId: string, resourceGroup: string, name: string }

@description('Where a resource is, from its id.')
@export()
func placeOf(id string) Place => {
  subscriptionId: split(id, '/')[?2] ?? ''
  resourceGroup: split(id, '/')[?4] ?? ''
  name: split(id, '/')[?8] ?? ''
}

@export()
func idOf(place Place, type string) string =>
  '/subscriptions/${place.subscriptionId}/resourceGroups/${place.resourceGroup}/providers/${type}/${place.name}'

func completed(parts string[], home Place) Place => {
  subscriptionId: length(parts) > 2 ? parts[0] : home.subscriptionId
  resourceGroup: length(parts) > 1 ? parts[max(0, length(parts) - 2)] : home.resourceGroup
  name: empty(last(parts)) ? home.name : last(parts)!
}

@description('The workspace that `[[SUBSCRIPTION/]GROUP/]NAME` names. What is left out, even all of it, is as in `home`.')
@export()
func workspaceOf(text string, home Place) Place => completed(split(text, '/'), home)

@description('The same for all ways to write one workspace. Azure does not mind the case of a name.')
@export()
func workspaceKey(text string, home Place) string => toLower(idOf(workspaceOf(text, home), ''))
