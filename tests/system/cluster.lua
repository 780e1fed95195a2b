-- A real Slurm of one node, with its own folder, key and ports on loopback.
local support = require "support"

local Cluster = {}
Cluster.__index = Cluster

local TIMEOUT = 60 -- seconds

-- The node claims more CPUs than it has, so that tasks do not wait for each other. Jobs in the
-- partition `gated` wait until a check opens it.
local CONFIGURATION = [[
ClusterName=moonstat
SlurmctldHost={host}({address})
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CredType=cred/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
MessageTimeout=30
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=5
MinJobAge=3600
KillWait=5
NodeName={host} NodeAddr={address} CPUs=16 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=gated Nodes=ALL State=DOWN
]]

-- It stops everything when its input closes, and so also when the checks are killed.
local SUPERVISOR = [[
trap '' HUP INT
cd {folder} && mkdir state spool || exit
(umask 077 && head -c 1024 /dev/urandom > munge.key)
setsid munged -F -f --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
  --pid-file="$PWD/munged.pid" --seed-file="$PWD/munge.seed" > munged.log 2>&1 &
munged=$!
until [ -S munge.socket ] || ! kill -0 $munged; do sleep 0.05; done
setsid env --default-signal slurmctld -D > slurmctld.log 2>&1 &
controller=$!
setsid env --default-signal slurmd -D > slurmd.log 2>&1 &
node=$!
cat > /dev/null
timeout 10 scancel --me
timeout 20 sh -c 'while squeue --noheader | grep -q .; do sleep 0.1; done'
kill -KILL $node $controller $munged
wait
cd / && rm -rf {folder}
]]

local function output_of(line) return (support.shell(line).stdout:gsub("\n$", "")) end

-- Two ports that nothing uses, below those that the kernel hands out.
local function free_ports()
  local sockets = output_of "cat /proc/net/tcp /proc/net/tcp6"
  local function is_free(port) return not sockets:find((":%04X "):format(port)) end
  local port = tonumber(output_of "od -An -N2 -tu2 /dev/urandom") % 10000 + 20000
  while not (is_free(port) and is_free(port + 1)) do
    port = port + 1
  end
  return port, port + 1
end

-- Slurm's daemons listen either everywhere, or at the address of the host's name.
local function host_address()
  return output_of('getent ahostsv4 "$(uname -n)"'):match "^%S+" or "no address"
end

-- Why there can be no cluster here, if so.
function Cluster.obstacle()
  if not host_address():find "^127%." then
    return "Slurm cannot be kept to loopback, since the host's name has " .. host_address()
  elseif support.shell("id -un").status ~= 0 then
    return "Slurm needs a user with a name"
  end
end

-- Like support.shell, with this cluster as the only one that Slurm's commands know.
function Cluster:shell(line, folder) return support.shell(self.prelude .. line, folder) end

-- Waits until a line of shell succeeds.
function Cluster:await(line, folder)
  local deadline = os.time() + TIMEOUT
  while self:shell(line, folder).status ~= 0 do
    if os.time() > deadline then
      error(("gave up waiting for: %s\n%s"):format(line, output_of("tail " .. self.logs)), 2)
    end
    os.execute "sleep 0.1"
  end
end

function Cluster:stop() self.supervisor:close() end

function Cluster.start()
  -- The folder is not under support's, since the path of a socket must be short.
  local facts = { folder = output_of "mktemp -d /tmp/moonstat-slurm.XXXXXX" }
  facts.host, facts.user = output_of("uname -n"):match "^[^.]*", output_of "id -un"
  facts.address, facts.controller_port, facts.node_port = host_address(), free_ports()
  local path =
    support.write(facts.folder .. "/slurm.conf", (CONFIGURATION:gsub("{([%l_]+)}", facts)))
  local cluster = setmetatable({ logs = facts.folder .. "/*.log" }, Cluster)
  cluster.prelude = [[unset $(env | grep -Eo '^S(LURM|BATCH|QUEUE|CANCEL|INFO|CONTROL)_\w*'); ]]
    .. ("export SLURM_CONF=%s PATH=$PATH:/usr/sbin; "):format(path)
  cluster.supervisor =
    assert(io.popen(cluster.prelude .. SUPERVISOR:gsub("{([%l_]+)}", facts), "w"))
  local is_idle = "timeout 2 sinfo --noheader --partition=main --format=%T | grep -qx idle"
  local started, message = pcall(cluster.await, cluster, is_idle)
  if not started then
    cluster:stop()
    error(message, 0)
  end
  return cluster
end

return Cluster
