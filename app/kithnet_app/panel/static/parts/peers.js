// The sessions that are open, here and on other devices.

export const OWNER = "_/owner";

/** Each peer also gets its `full` address. */
export async function loadPeers(scope) {
  const { peers, unreached } = await scope.call("list_peers");
  const described = ({ idle_seconds, ...peer }) => ({
    ...peer,
    full: peer.device ? `${peer.address}@${peer.device}` : peer.address,
  });
  return { peers: peers.map(described), unreached };
}
