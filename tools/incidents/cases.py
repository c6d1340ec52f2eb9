"""Each program of tests/incidents, where it has its fault, and the finding that it must get."""

import contextlib
import time
from pathlib import Path
from typing import Callable, Iterator

from tools.incidents.trial import IN_GUEST, TOMCAT, Case, Run
from tools.rig import faults, jdks
from tools.rig.processes import ROOT, WORKLOADS, Jvm

GENERATIONAL = ("Serial", "Parallel", "CMS", "G1")
CONCURRENT = ("ZGC", "ZGC-generational", "Shenandoah")
ALL = GENERATIONAL + CONCURRENT
WITHOUT_PACING = (26, 27, 28)  # Shenandoah then waits only once the heap is full
H2_TABLE = (
    "-cp /usr/share/java/h2.jar org.h2.tools.Shell -url jdbc:h2:mem:shop -sql 'create table orders"
    " (id int primary key, note varchar) as select x, space(60) || x from system_range(1, 150000)'"
)
COMPILE_SCRIPTS = (
    "-Xcomp -XX:TieredStopAtLevel=1 -XX:CompileCommand=quiet -XX:MetaspaceSize=512m"
    " -XX:CompileCommand=compileonly,Script::* -XX:CompileCommand=inline,Script::*"
)
KEEP_BIASING = (
    "-XX:BiasedLockingStartupDelay=0 -XX:BiasedLockingDecayTime=1000000"
    " -XX:BiasedLockingBulkRebiasThreshold=50000 -XX:BiasedLockingBulkRevokeThreshold=100000"
)
NAPPING_AGENT = f"-agentpath:{WORKLOADS}/gc_agent.so=/dev/null -Dagent.naps"
NEVER_TENURE = "-Xmn96m -XX:SurvivorRatio=2 -XX:+NeverTenure"
UNTIL_TENURED = "-Dscripts=10000 -Dmb=1500"  # where NeverTenure holds for only 15 collections
NO_SWEEPS = "-XX:+IgnoreUnrecognizedVMOptions -XX:SweeperThreshold=100"
NO_POLLS = (
    "-XX:-TieredCompilation -Xbatch -XX:CompileCommand=quiet"
    " -XX:CompileCommand=dontinline,SafepointHang::mix"
)


def on(*collectors: str, since: int = 8, until: int = 99) -> Callable[[jdks.Jdk, str], bool]:
    return lambda jdk, collector: collector in collectors and since <= jdk.feature <= until


def either(*tests: Callable[[jdks.Jdk, str], bool]) -> Callable[[jdks.Jdk, str], bool]:
    return lambda jdk, collector: any(test(jdk, collector) for test in tests)


def heap(size: str, more: str = "") -> str:
    return f"-Xms{size} -Xmx{size} -XX:+AlwaysPreTouch {more}"


def in_a_guest(name: str, finding: str, advice: str) -> Case:
    return Case(name, finding, IN_GUEST, "", on("Serial", since=17, until=17), "change", advice)


@contextlib.contextmanager
def a_stop(run: Run, pid: int) -> Iterator[Callable[[], None]]:
    def stop() -> None:
        faults.suspend(pid, not run.is_fixed)
        time.sleep(1)
        faults.suspend(pid, False)

    yield stop


@contextlib.contextmanager
def a_busy_jvm(run: Run, pid: int) -> Iterator[Callable[[], None]]:
    with Jvm(first=["loop:a:1", "loop:b:1"]) as rival:
        faults.pin(pid, faults.last_cpu())
        faults.pin(rival.pid, faults.first_cpu() if run.is_fixed else faults.last_cpu())
        yield lambda: None


@contextlib.contextmanager
def a_slow_log_reader(directory: Path) -> Iterator[None]:
    def read_a_little() -> None:
        time.sleep(0.4)
        pipe.drain()

    with faults.LogPipe(directory / "gc.pipe") as pipe, faults.in_background(read_a_little):
        yield


# fmt: off
CASES = [
    Case("HeapFull", "heap_full", "HeapFull", heap("128m"), on(*ALL), "change", "leak"),
    Case("SlowLeak", "heap_full", "SlowLeak", heap("64m", "-XX:+HeapDumpOnOutOfMemoryError"),
         on(*ALL), "change", "leak", by_collector={"ZGC 11": heap("100m")}),
    Case("BigCache", "heap_full", "BigCache", heap("128m", "-Dmb=92"), on(*ALL),
         by_collector={"G1": "-Dmb=114", "ZGC": "-Dmb=100", "Shenandoah": "-Dmb=106",
                       "ZGC 11": heap("156m", "-Dmb=93")},
         attaches_late=True),
    Case("SoftCache", "heap_full", "SoftCache", heap("128m"), on("Serial", "Parallel", "CMS"),
         advice="SoftRef"),
    Case("H2", "heap_full", H2_TABLE, heap("48m"), on(*ALL, since=11),
         by_collector={"ZGC": heap("72m"), "ZGC 11": heap("104m")}),
    Case("ToSpace", "evacuation_failure", "ToSpace", heap("400m", "-Xmn200m"), on("G1")),
    Case("Humongous", "humongous", "Humongous", heap("256m", "-XX:G1HeapRegionSize=1m"), on("G1")),
    Case("Uploads", "humongous", "Uploads", heap("256m"), on("G1"), "change", "Reuse these"),
    Case("Torrent", "allocation_stall", "Torrent", heap("96m"), on(*CONCURRENT),
         by_collector={f"Shenandoah {release}": heap("64m") for release in WITHOUT_PACING},
         attaches_late=True),
    Case("Sessions", "survivors", "Sessions", heap("256m", "-Xmn24m"), on(*GENERATIONAL),
         by_collector={"G1": heap("1g")}),
    Case("SmallHeap", "survivors", "Sessions", heap("192m"), on("G1"), advice="-Xmx"),
    Case("TightGoal", "survivors", "Sessions",
         heap("1g", "-XX:MaxGCPauseMillis=5 -Dsessions=8000 -Drequests=1500000"), on("G1"),
         advice="MaxGCPauseMillis"),
    Case("MetaspaceFull", "metaspace", "MetaspaceFull", heap("512m"), on("Serial", "Parallel"),
         attaches_late=True),
    Case("MetaspaceLimit", "metaspace", "MetaspaceFull", heap("512m", "-XX:MaxMetaspaceSize=24m"),
         on(*GENERATIONAL), advice="MaxMetaspaceSize", attaches_late=True),
    Case("CodeCache", "code_cache", "Scripts compiled",
         heap("512m", f"{COMPILE_SCRIPTS} -XX:ReservedCodeCacheSize=12m"),
         on("Serial", "Parallel", since=21), attaches_late=True),
    Case("Finalizers", "references", "Finalizers", heap("768m", "-Xmn128m"), on(*GENERATIONAL),
         "change", "finalize()"),
    Case("WeakKeys", "references", "WeakKeys", heap("768m", "-Xmn128m"), on(*GENERATIONAL),
         "change", "WeakHashMap"),
    Case("InternedStrings", "string_table", "InternedStrings",
         heap("768m", "-Xmn64m -XX:MaxTenuringThreshold=0 -XX:StringTableSize=1000003"),
         on(*GENERATIONAL), "change", "intern()"),
    Case("DeepStacks", "thread_stacks", "DeepStacks", heap("256m", "-Xmn64m"), on(*GENERATIONAL),
         "change", "fewer threads"),
    Case("CodeRoots", "code_roots", "Scripts kept",
         heap("512m", f"{COMPILE_SCRIPTS} {NEVER_TENURE} {NO_SWEEPS}"), on(*GENERATIONAL),
         "change", "reuse", attaches_late=True,
         by_collector={f"{name} 8": UNTIL_TENURED for name in ("Serial", "CMS", "G1")}),
    Case("OldTable", "old_to_young", "OldTable", heap("512m", "-Xmn64m"), on(*GENERATIONAL),
         "change", "small arrays", attaches_late=True),
    Case("DeadClasses", "class_unloading", "Scripts dropped",
         heap("256m", f"{COMPILE_SCRIPTS} -Xmn16m"), on("G1", "CMS"), "change", "reuse",
         attaches_late=True,
         by_collector={"CMS": "-XX:CMSInitiatingOccupancyFraction=50 -XX:CMSWaitDuration=200"}),
    Case("DeadChain", "serial_work", "DeadChain", heap("1g", "-Xmn200m -XX:ParallelGCThreads=2"),
         on("Parallel", "CMS", "G1"), "change", "clear the link", attaches_late=True),
    Case("IdleMonitors", "cleanup", "IdleMonitors", heap("512m", "-XX:-UseBiasedLocking"),
         on("Serial", "Parallel", "G1", until=11), "upgrade", "JDK 17"),
    Case("RmiTimer", "explicit_gc", "RmiTimer",
         heap("512m", "-Dsun.rmi.dgc.server.gcInterval=1000 -Djava.rmi.server.hostname=127.0.0.1"),
         either(on("Serial", "Parallel", "CMS"), on("G1", since=11)), advice="RMI"),
    Case("Cleaner", "explicit_gc", "Cleaner", heap("256m"), on(*GENERATIONAL),
         advice="Cleaner.purge", attaches_late=True),
    Case("DirectBuffers", "explicit_gc", "DirectBuffers",
         heap("256m", "-XX:MaxDirectMemorySize=24m"), on(*GENERATIONAL),
         advice="direct buffers reach", attaches_late=True),
    Case("HeapDumps", "heap_dump", "Dumps heap", heap("256m"), on(*ALL), "change", "less often",
         attaches_late=True),
    Case("Histogram", "heap_inspection", "Histogram", heap("512m"), on(*ALL), "change",
         "less often"),
    Case("ThreadDumps", "thread_dump", "Dumps threads", heap("512m"), on(*ALL), "change",
         "less often", attaches_late=True),
    Case("LoaderStats", "vm_operation", "Dumps loaders", heap("256m", "-XX:MetaspaceSize=512m"),
         on(*ALL), "change", "less often", attaches_late=True),
    Case("SharedArena", "vm_operation", str(ROOT / "tests/incidents/SharedArena.java"),
         heap("256m"), on(*ALL, since=22), "change", "ofConfined", options=["--detail"]),
    Case("CallSites", "deoptimization", "CallSites", heap("256m", "-Xbatch"), on(*ALL, until=11),
         "upgrade", "JDK 17", attaches_late=True),
    Case("BiasStorm", "biased_locks", "BiasStorm", heap("256m", KEEP_BIASING),
         on(*GENERATIONAL, until=11)),
    Case("CriticalHold", "jni_critical", "CriticalHold", heap("256m"),
         either(on("Serial", "Parallel", "CMS", "ZGC", "ZGC-generational"), on("G1", until=21)),
         "change", "small pieces", by_collector={"ZGC": heap("1g")}),
    Case("SafepointHang", "slow_safepoint", "SafepointHang",
         heap("128m", f"{NO_POLLS} -Dms=1500 -Dlinger=true"),
         either(on("Serial", "Parallel", "CMS"), on("G1", until=8)), advice="SafepointHang.mix"),
    Case("Forever", "frozen", "SafepointHang forever", heap("128m", NO_POLLS),
         either(on("Serial", "Parallel", "CMS"), on("G1", until=8)), None, attaches_late=True,
         options=["-d", "3s"]),
    Case("ManyCores", "cpu_throttled", "ManyCores",
         heap("1g", "-Xmn200m -XX:ActiveProcessorCount=32"), on(*GENERATIONAL), "quota",
         quota_us=50_000),
    Case("Busy", "cpu_throttled", "NoGcPause busy", heap("128m"), on(*ALL), "quota",
         quota_us=30_000),
    Case("Stopped", "stopped", "NoGcPause", heap("128m"), on(*ALL), "change", "from stopping",
         attaches_late=True, disturbance=a_stop),
    Case("Neighbour", "cpu_contention", "Sessions",
         heap("256m", "-Xmn48m -Dsessions=2000 -XX:ParallelGCThreads=1"),  # it gets one CPU
         on(*GENERATIONAL), "change", "Move Workload", attaches_late=True, disturbance=a_busy_jvm),
    Case("SlowLog", "blocked_io", "Orders",
         heap("128m", "-Xmn8m -Xlog:gc*:file=gc.pipe::filecount=0"), on("G1", since=17),
         prepare=a_slow_log_reader),
    Case("FirstTouch", "kernel_work", "Loader",
         "-Xms2g -Xmx2g -Xmn40m -XX:MaxTenuringThreshold=0 -XX:-UseTransparentHugePages",
         on(*GENERATIONAL)),
    in_a_guest("Swapped", "swapping", "cgroup swap"),
    in_a_guest("MemoryLimit", "memory_pressure", "Raise the memory limit"),
    in_a_guest("MemoryHigh", "memory_pressure", "Raise memory.high"),
    in_a_guest("MemoryMax", "memory_pressure", "Raise memory.max"),
    in_a_guest("CrowdedHost", "memory_pressure", "Free or add memory on the host"),
    in_a_guest("HugePages", "kernel_work", "-XX:+AlwaysPreTouch and -Xms320m, so that its huge"),
    in_a_guest("NumaBalancing", "kernel_work", "kernel.numa_balancing=0"),
    in_a_guest("NumaBound", "kernel_work", "numactl --cpunodebind=0 --membind=0"),
    Case("NappingAgent", "unknown", "Orders", heap("128m", f"-Xmn16m {NAPPING_AGENT}"),
         on(*GENERATIONAL), None),
    Case("Orders", None, "Orders", "-Xmx512m", on(*ALL), None),
    Case("Tomcat", None, TOMCAT, "-Xms1g -Xmx1g", on(*ALL, since=11), None),
    Case("TomcatQuota", "cpu_throttled", TOMCAT, "-Xms1g -Xmx1g", on("G1", since=11), "quota",
         quota_us=50_000),
]
# fmt: on
