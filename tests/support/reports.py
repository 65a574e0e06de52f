"""Small reports in the forms that other tools write them."""

import json

TVM_JSON = json.dumps(
    {
        "calls": [
            {
                "Name": {"string": name},
                "Duration (us)": {"microseconds": time},
                "Device": {"string": "cuda0"},
                "Count": {"count": 1},
                "Misses": {"count": 1200},
            }
            for name, time in [("dense1", 1250.5), ("dense1", 1000), ("relu", 8.25)]
        ],
        "device_metrics": {"cuda0": {"Duration (us)": {"microseconds": 2300}}},
        "configuration": {"Executor": {"string": "VM"}},
    },
    indent=1,
)
TVM_CSV = """\
Count,Device,Duration (us),Misses,Name
1,"cuda0",1250.5,1200,"dense1"
1,"cuda0",1e+03,1200,"dense1"
1,"cuda0",8.25,1200,"relu"
"""
TVM_TABLE = """\
Name    Duration (us)  Percent  Device  Count  Misses
dense1       2,250.50    97.85   cuda0      2   2,400
relu             8.25     0.36   cuda0      1   1,200
----------
Sum          2,258.75    98.21              3   3,600
Total        2,300.00            cuda0      1

Configuration
-------------
Executor: VM
"""
XPROF = """\
Host/device,Operation Type,Operation Name,#Occurrences,Total time (us),Total self-time (us)
Device,IDLE,IDLE,0.0,500.0,500.0
Device,dot,jit(f)/dot,2000.0,1750.25,1500.0
Host,,"load, parse",1.0,3.5,3.5
"""
BLADE = """\
Report: {
  "hardware_context": {"device_type": "gpu", "microarchitecture": "A10"}, // \u786c\u4ef6 "a"
  "diagnosis": {"model": "oss://bucket/net.pb"},
  "optimizations": [
    {"name": "Prune", "status": "effective", "speedup": "na", "pre_run": "na", "post_run": "na"},
    {"name": "Half", "status": "effective", "speedup": "1.50", "pre_run": "1.5 s",
     "post_run": "1000.00 ms"}
  ],
  "overall": {"baseline": "1600.00 ms", "optimized": "800.00 ms", "speedup": "2.00"}
}
"""
PRIVATE = {"serialNumber": "SN7Q4XZ", "deviceID": "ID-55AA-77", "displayName": "Robins phone"}
CPU, ENGINE = ({"deviceType": {unit: {}}} for unit in ("cpu", "neuralEngine"))
LOOP = {
    "operatorName": "while_loop",
    "outputs": [{"name": "loop"}],
    "deviceUsage": {"supported": [CPU]},
    "blocks": [
        {
            "operations": [
                {"operatorName": "const", "outputs": [{"name": "w"}]},
                {
                    "operatorName": "ios17.conv",
                    "outputs": [{"name": "conv"}],
                    "cost": {"weight": 0.75},
                    "deviceUsage": {"preferred": ENGINE, "supported": [CPU, ENGINE]},
                },
            ]
        }
    ],
}
COREML = json.dumps(
    {
        "deviceInfo": {"modelName": "iPad Air", **PRIVATE},
        "modelMetadata": {"fileName": "net", "modelUrl": "file:///Users/robin/net.mlpackage"},
        "deviceResults": {
            "perfRunConfig": {"loadCount": 2},
            "load": {"startTime": 86400, "samples": [2.0, 0.02, 1.0, 0.04]},
            "predict": {"samples": [0.009, 0.003, 0.004]},
            "availableComputeDevices": [CPU, ENGINE],
            "modelStructure": {
                "program": {"_0": {"functions": {"main": {"block": {"operations": [LOOP]}}}}}
            },
        },
    }
)
SAMPLES = {
    "tvm-json": TVM_JSON,
    "tvm-csv": TVM_CSV,
    "tvm-table": TVM_TABLE,
    "xprof": XPROF,
    "blade": BLADE,
    "coreml": COREML,
}


def store(db, sample):
    """Ingests one of SAMPLES from a file beside the warehouse."""
    path = db.path.with_name(f"{sample}.txt")
    path.write_text(SAMPLES[sample], "utf-8")
    return db.ingest(path, name=sample)[0]
