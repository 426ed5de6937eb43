import { armError, exactly, json, type Reply, type Route, route } from '../model/http.ts';
import { regionPath } from '../model/identity.ts';
import type { Service } from '../model/service.ts';

const PROVIDER = 'Microsoft.MachineLearningServices';

/** Made-up prices in Azure's form, which lists each system and tier in no order. */
const priced = (price: number): object => ({
  billingCurrency: 'USD',
  unitOfMeasure: 'OneHour',
  values: [
    { retailPrice: 2 * price, osType: 'Windows', vmTier: 'Standard' },
    { retailPrice: price / 5, osType: 'Linux', vmTier: 'LowPriority' },
    { retailPrice: price, osType: 'Linux', vmTier: 'Standard' },
  ],
});

const SIZES = [
  { name: 'Standard_DS3_v2', family: 'standardDSv2Family', vCPUs: 4, gpus: 0, estimatedVMPrices: priced(0.25) },
  { name: 'Standard_NC6s_v3', family: 'standardNCSv3Family', vCPUs: 6, gpus: 1, estimatedVMPrices: priced(3) },
  { name: 'Standard_NC24ads_A100_v4', family: 'StandardNCADSA100v4Family', vCPUs: 24, gpus: 1 },
];

/** The region's sizes and quotas. They lie outside the workspace, so the usual role is refused them. */
export function quotaRoutes({ inventory, identity }: Service): Route[] {
  const subscription = `/subscriptions/${identity.id.subscriptionId}`;
  const listing = (name: string, rows: () => object[]): Route =>
    route('asset.read', 'GET', exactly(`${regionPath(identity)}/${name}`), () =>
      inventory.quota ? json({ value: rows() }) : forbidden(subscription, name),
    );
  const row = (scope: string, value: string, limit: number): object => ({
    id: `${subscription}/usages/${value}`,
    type: `${PROVIDER}/${scope}/usages`,
    name: { value, localizedValue: value },
    unit: 'Count',
    currentValue: Math.max(0, Math.min(limit, inventory.coresInUse ?? 0)),
    limit,
  });
  // A family that was never granted a quota has one of 0. Spot machines have only the region's.
  const usages = (
    { TotalDedicatedCores = 1000, TotalLowPriorityCores = 1000, ...families } = inventory.quota ?? {},
  ) => [
    row('dedicatedCores', 'TotalDedicatedCores', TotalDedicatedCores),
    row('lowPriorityCores', 'TotalLowPriorityCores', TotalLowPriorityCores),
    ...SIZES.flatMap(({ family }) => [
      row('vmFamily/dedicatedCores', family, families[family] ?? 0),
      row('vmFamily/lowPriorityCores', family, -1),
    ]),
  ];
  return [listing('usages', usages), listing('vmSizes', () => SIZES)];
}

function forbidden(subscription: string, name: string): Reply {
  const message = `The client does not have authorization to perform action '${PROVIDER}/locations/${name}/read' over scope '${subscription}'.`;
  return armError(403, 'AuthorizationFailed', message);
}
