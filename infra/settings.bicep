// Reads and checks settings that are given as text, so that a mistyped one stops the deployment and not the app.
// Bicep has no regular expressions. `npm run test:infra` holds these checks against the app's own.

func isMadeOf(text string, letters string) bool =>
  !empty(text) && empty(filter(range(0, length(text)), at => !contains(letters, toLower(substring(text, at, 1)))))

func isName(text string) bool => isMadeOf(text, 'abcdefghijklmnopqrstuvwxyz0123456789_-')

func isCount(text string) bool => isMadeOf(text, '0123456789') && !startsWith(text, '0')

@description('The entries of a list such as `a=1,b=2`. One without `=` has an empty name.')
@export()
func pairsOf(list string, separator string) { name: string, value: string }[] =>
  map(filter(split(list, separator), entry => !empty(trim(entry))), entry => {
    name: trim(take(entry, indexOf(entry, '=')))
    value: trim(skip(entry, indexOf(entry, '=') + 1))
  })

@export()
func areTags(list string) bool => empty(filter(pairsOf(list, ','), tag => empty(tag.name)))

@export()
func areCaps(list string) bool =>
  empty(filter(pairsOf(list, ','), cap => !isName(replace(cap.name, 'azureml:', '')) || !isCount(cap.value)))

func isPrice(parts string[]) bool => length(parts) <= 2 && empty(filter(parts, part => empty(part) || !isCount('1${part}')))

@export()
func arePrices(list string) bool =>
  empty(filter(pairsOf(list, ','), each => !isName(replace(each.name, 'azureml:', '')) || !isPrice(split(each.value, '.'))))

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
