#!/bin/bash
# On a real one-node SLURM, which it starts on loopback and stops again: a job requeues itself and ends with the samples
# of an unbroken run; a failed or cancelled job is not requeued; the tasks of an array requeue alone; runs start in an
# interactive shell.
#
#     apt-get install --no-install-recommends slurmctld slurmd slurm-client munge libpmix-dev iproute2
#     tests/cluster/slurm.sh
#
# It takes some minutes, mostly waiting. OPEN_MPI=/path/to/libmpi.so runs the last job under that Open MPI.

# shellcheck source=tests/cluster/common.sh
. "$(dirname "$0")/common.sh"

start_slurm() {
    local host
    host=$(hostname -s)
    ip address add 127.0.0.2/8 dev lo # SLURM resolves no name while 127.0.0.1 is the only address
    chmod 755 "$scratch"
    mkdir munge state spool
    export SLURM_CONF=$scratch/slurm.conf
    cat > "$SLURM_CONF" << END
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$scratch/munge/socket,cred_expire=10
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
SchedulerParameters=sched_interval=2
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
KillWait=10
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=debug Nodes=ALL Default=YES State=UP
END
    trap stop_slurm EXIT
    mungekey --keyfile="$scratch/munge/key"
    munged --key-file="$scratch/munge/key" --socket="$scratch/munge/socket" --pid-file="$scratch/munged.pid" \
        --log-file="$scratch/munge/log" --seed-file="$scratch/munge/seed"
    slurmctld
    slurmd
}

stop_slurm() {
    scancel --partition=debug || true
    for _ in $(seq 20); do [ -n "$(squeue --noheader)" ] && sleep 1; done
    for daemon in slurmd slurmctld munged; do kill "$(cat "$scratch/$daemon.pid")" || true; done
}

wait_until() {
    for _ in $(seq 600); do
        "$@" && return
        sleep 2
    done
    fail "still waiting for: $*"
}

is_idle() { [ -z "$(squeue --noheader)" ]; }
submit() { fbdmpi submit "$@" | cut -d' ' -f3; }
field() { scontrol show job "$1" | grep -o "\b$2=[^ ]*" | cut -d= -f2; }

# The job ended in this state, after at least and at most so many requeues.
expect() {
    local state restarts
    state=$(field "$1" JobState) restarts=$(field "$1" Restarts)
    if [ "$state" != "$2" ] || [ "$restarts" -lt "$3" ] || [ "$restarts" -gt "${4:-99}" ]; then
        fail "job $1 is $state after $restarts requeues"
    fi
    echo "$5: $state after $restarts requeues"
}

has_begun() { [ "$(grep -Ecs '^(Starting|Resuming)' "$1")" = "$2" ]; }

# A warning signal must requeue the job, whose log this is, once.
interrupt() {
    wait_until has_begun "$2" 1
    sleep 2
    scancel --signal=USR1 "$1"
    wait_until has_begun "$2" 2
}

start_slurm

# In srun's own shell a command runs alone, starts local ranks, or is started by another srun.
typed="fbdmpi run $analysis --seed 1 --samples 50 --out"
echo "$typed alone.run; $typed local.run --ranks 2; srun --overlap -n 2 $typed nested.run; exit" |
    timeout 300 script --quiet --command "srun --mpi=pmi2 -n 4 --pty bash --norc" shell.out > /dev/null
same_samples alone.run local.run
same_samples alone.run nested.run
echo "Runs start in the shell of srun --pty."

# Enough samples for several short turns, however fast this machine is.
fbdmpi run "$analysis" --seed 1 --samples 1000000000 --max-time 70s --out unbroken.run > unbroken.out || [ $? = 75 ]
fbdmpi export unbroken.run --no-trees --out counted > /dev/null
samples=$(grep -c '^[0-9]' counted/run1.log)

# SLURM's shortest limit is a minute, most of which this job sleeps away. Its warning would fall in that time.
name="it's a \"run\" \$HOME #1"
short=$(submit "$analysis" --time 1m --setup "sleep 36" --sbatch=--signal=CONT@1 --sbatch=--mem=1G \
    --seed 1 --samples "$samples" --out "$name.run")
wait_until is_idle
expect "$short" COMPLETED 2 "" "A limit of one minute"
[ -s "$name-$short.out" ] || fail "the log is not named after the run"
same_samples unbroken.run "$name.run"
echo "Its $samples samples a run are those of the unbroken run."

mkdir bad good
cp "$(dirname "$analysis")"/{dna.fasta,morphology.nex} good
echo "tree: {}" > bad/analysis.yaml
sed 's/ess: .*}/ess: 100000000}/' "$analysis" > good/analysis.yaml
array=$(sbatch --parsable --array=1-2 "$top/slurm/array.sbatch" bad/analysis.yaml good/analysis.yaml)
interrupt "${array}_2" "slurm-${array}_2.out"
scancel "${array}_2"
wait_until is_idle
expect "${array}_1" FAILED 0 0 "A bad analysis in an array"
expect "${array}_2" CANCELLED 1 1 "A good one beside it, warned and then cancelled"

[ -z "${OPEN_MPI:-}" ] || export MPI4PY_LIBMPI=$OPEN_MPI
killed=$(sbatch --parsable "$top/slurm/job.sbatch" good/analysis.yaml --out killed.run)
interrupt "$killed" "slurm-$killed.out"
kill -KILL "$(scontrol listpids "$killed.0" | awk '$5 == 1 { print $1 }')"
wait_until is_idle
expect "$killed" FAILED 1 1 "Warned, and then a rank was killed"

trap - EXIT
stop_slurm
cat ./*-[0-9]*.out | grep '^Job'
rm -r "$scratch"
echo "Passed."
