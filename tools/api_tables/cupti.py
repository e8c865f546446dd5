"""What CUDA's driver and runtime share: CUPTI's ids and structures of parameters, and the rules.

The two APIs name most things alike, so patterns start with `cu(da)?`. A function's name here is the
one that programs write, without the version that CUPTI adds.
"""

import re
from pathlib import Path
from typing import Sequence

from .headers import Headers, enumerators, names_of, pointee_of
from .model import (ADDRESS, KERNEL, Api, Function, Kind, Member, Passing, Type, choice,
                    hexadecimal, make, pointer)
from .rules import HIDDEN, Action, Field, Rules, always, array, fields_of, flags, sized, tagged

SOURCE = """
#include <stdbool.h>
#include <cupti.h>
#if __has_include(<cuda_gl_interop.h>) && __has_include(<cuda_vdpau_interop.h>)
#include <generated_cudaGL_meta.h>
#include <generated_cudaVDPAU_meta.h>
#include <generated_cuda_gl_interop_meta.h>
#include <generated_cuda_vdpau_interop_meta.h>
#endif
"""
# All that the graphics functions need of other packages' headers.
STAND_INS = {
    "GL/gl.h": "#pragma once\ntypedef unsigned GLuint, GLenum;",
    "vdpau/vdpau.h": "#pragma once\ntypedef unsigned VdpDevice, VdpVideoSurface, VdpOutputSurface;"
                     "typedef int VdpGetProcAddress(void);",
}
# Their headers are in a package of their own, or are gone from later releases.
TAKE_NOTHING = re.compile(r"cu(da)?Profiler(Start|Stop)|cudaThread(Exit|Synchronize)")
# Old versions that later headers drop, and whose parameters have not changed.
UNCHANGED = ("cudaEventElapsedTime", "cudaGetDeviceProperties", "cudaStreamDestroy")

# A tag's name, in lower case and without underscores, ends in that of the union's member, or in:
TAG_ENDINGS = {
    "synchronizationpolicy": "syncPolicy",
    "preferredclusterdimension": "preferredClusterDim",
    "clusterdimension": "clusterDim",
    "programmaticstreamserialization": "programmaticStreamSerializationAllowed",
    "sharedmemorycarveout": "sharedMemCarveout",
    "waitevent": "eventWait",
    "(extsemas|extsemaphore)signal": "extSemSignal",
    "(extsemas|extsemaphore)wait": "extSemWait",
    "mipmappedarray": "mipmap",
    "pointer": "ptr",
    "win32(kmt)?|d3d1.*": "win32",
    "nvscibuf": "nvSciBufObject",
    "nvscisync": "nvSciSyncObj",
    "generic": "memHandle",
    "waitvalue(32|64)": "waitValue",
    "writevalue(32|64)": "writeValue",
    "barrier": "memoryBarrier",
}

FLAGS = {
    r"cuMemHost(Alloc|GetFlags)": r"CU_MEMHOSTALLOC_\w+",
    r"cudaHost(Alloc|GetFlags)": r"cudaHostAlloc\w+",
    r"cuMemHostRegister": r"CU_MEMHOSTREGISTER_\w+",
    r"cudaHostRegister": r"cudaHostRegister\w+",
    r"cu(MemAllocManaged|StreamAttachMemAsync)": r"CU_MEM_ATTACH_\w+",
    r"cuda(MallocManaged|StreamAttachMemAsync)": r"cudaMemAttach\w+",
    r"cu(GreenCtx)?Stream(Create\w*|GetFlags)": r"CU_STREAM_(DEFAULT|NON_BLOCKING)",
    r"cudaStream(Create\w*|GetFlags)": r"cudaStream(Default|NonBlocking)",
    r"cuEventCreate": r"CU_EVENT_(DEFAULT|BLOCKING_SYNC|DISABLE_TIMING|INTERPROCESS)",
    r"cudaEventCreateWithFlags": r"cudaEvent(Default|BlockingSync|DisableTiming|Interprocess)",
    r"cuEventRecordWithFlags": r"CU_EVENT_RECORD_\w+",
    r"cudaEventRecordWithFlags": r"cudaEventRecord\w+",
    r"cuStreamWaitEvent": r"CU_EVENT_WAIT_\w+",
    r"cudaStreamWaitEvent": r"cudaEventWait\w+",
    r"cu(Ctx(Create|[GS]etFlags)|DevicePrimaryCtx(SetFlags|GetState))": r"CU_CTX_\w+(?<!MASK)",
    r"cuda([GS]etDeviceFlags)": r"cudaDevice(Schedule(?!Mask)\w+|MapHost|Lmem\w+|SyncMemops)",
    r"cudaInitDevice": r"cudaInitDeviceFlags\w+",
    r"cuIpcOpenMemHandle": r"CU_IPC_MEM_\w+",
    r"cudaIpcOpenMemHandle": r"cudaIpcMem\w+",
    r"cuOccupancy\w+": r"CU_OCCUPANCY_\w+",
    r"cudaOccupancy\w+": r"cudaOccupancy\w+",
    r"cuGraphInstantiate\w*|cuGraphExecGetFlags|CUDA_GRAPH_INSTANTIATE_PARAMS\w*":
        r"CUDA_GRAPH_INSTANTIATE_FLAG_\w+",
    r"cudaGraphInstantiate\w*|cudaGraphExecGetFlags": r"cudaGraphInstantiateFlag\w+",
    r"cuGraphDebugDotPrint": r"CU_GRAPH_DEBUG_DOT_FLAGS_\w+",
    r"cudaGraphDebugDotPrint": r"cudaGraphDebugDotFlags\w+",
    r"cuGraphConditionalHandleCreate": r"CU_GRAPH_COND_ASSIGN_\w+",
    r"cudaGraphConditionalHandleCreate": r"cudaGraphCondAssign\w+",
    r"cuUserObjectCreate": r"CU_USER_OBJECT_\w+",
    r"cudaUserObjectCreate": r"cudaUserObjectNo\w+",
    r"cuGraphRetainUserObject": r"CU_GRAPH_USER_OBJECT_\w+",
    r"cudaGraphRetainUserObject": r"cudaGraphUserObject\w+",
    r"cuStreamUpdateCaptureDependencies": r"CU_STREAM_(ADD|SET)_CAPTURE_DEPENDENCIES",
    r"cudaStreamUpdateCaptureDependencies": r"cudaStream(Add|Set)CaptureDependencies",
    r"cuStreamWaitValue\d+|CUstreamMemOpWaitValue\w+": r"CU_STREAM_WAIT_VALUE_\w+",
    r"cuStreamWriteValue\d+|CUstreamMemOpWriteValue\w+": r"CU_STREAM_WRITE_VALUE_\w+",
    r"cuGetProcAddress": r"CU_GET_PROC_ADDRESS_\w*(DEFAULT|STREAM)",
    r"cudaGetDriverEntryPoint\w*": r"cudaEnable\w+",
    r"cuMemGetAccess": r"CU_MEM_ACCESS_FLAGS_PROT_(NONE|READ\w*)",
    r"CUDA_ARRAY3D_DESCRIPTOR\w*": r"CUDA_ARRAY3D_\w+",
    r"cudaMalloc\w*Array|cudaArrayGetInfo": r"cudaArray(?!SparseProp)\w+",
    r"cuTexRef[GS]etFlags|CUDA_TEXTURE_DESC\w*": r"CU_TRSF_\w+",
    r"cuTexRefSet\w*Array": r"CU_TRSA_\w+",
    r"cuGraphics\w+Register\w+": r"CU_GRAPHICS_REGISTER_FLAGS_\w+",
    r"cudaGraphics\w+Register\w+": r"cudaGraphicsRegisterFlags\w+",
    r"cuGraphicsResourceSetMapFlags": r"CU_GRAPHICS_MAP_RESOURCE_FLAGS_\w+",
    r"cudaGraphicsResourceSetMapFlags": r"cudaGraphicsMapFlags\w+",
    r"cuGreenCtxCreate": r"CU_GREEN_CTX_\w+",
    r"cuDevSmResourceSplitByCount": r"CU_DEV_SM_RESOURCE_SPLIT_\w+",
    r"CUmemcpyAttributes\w*|CUDA_MEMCPY3D_BATCH_OP\w*": r"CU_MEMCPY_FLAG_\w+",
    r"cudaMemcpy(Attributes|3DBatchOp)": r"cudaMemcpyFlag\w+",
}

# A pointer, and the sibling that counts its elements.
ARRAYS = {
    r".*\.attrs(Idxs)?": "numAttrs",
    r".*\.(p?[dD]ependencies|dependencyData|edgeData|from|to)":
        "p?[nN]umDependencies|p?[nN]umDependentNodes|numEdges",
    r".*\.(nodes|p?[rR]ootNodes|p?[dD]ependentNodes)": r"p?[nN]um\w*Nodes",
    r".*\.options": "numOptions",
    r".*\.jitOptions": "numJitOptions",
    r".*\.libraryOptions": "numLibraryOptions",
    r".*\.optionValues": "numOptions",
    r".*\.jitOptionsValues": "numJitOptions",
    r".*\.libraryOptionValues": "numLibraryOptions",
    r".*\.(attributes|data|dataSizes)": "numAttributes",
    r".*\.(extSemArray|paramsArray)": "numExtSems|numParams|count",
    r".*\.(dsts|srcs|dptrs|sizes|paramArray|mapInfoList|resources|operations|capabilities)":
        "count|nbResources",
    r"cu(da)?Mem(Pool)?SetAccess\.(desc|map|descList)": "count",
    r".*\.prefetchLoc(s|Idxs)": "numPrefetchLocs",
    r".*\.opList": "numOps",
    r".*\.launchParamsList": "numDevices",
    r".*\.accessDescs": "accessDescCount",
    r".*\.execAffinityParams": "numExecAffinityParams",
    r".*\.gpuPairs": "gpuPairsCount",
    r".*\.device_arr": "len",
    r"cuDevSmResourceSplitByCount\.result": "nbGroups",
    r"cuTensorMap\w+\.(globalDim|boxDim|elementStrides)": "tensorRank",
}

# Pointers whose extent nothing among the arguments tells, and outputs that a success may skip.
NOT_FOLLOWED = (r".*\.(kernelParams|extra|functions|kernels|globalStrides|pixelBox\w+Corner"
                r"|pCudaDevices|\w*ErrorNode\w*|failIdx|errorIndex)"
                r"|cudaLaunch\w+\.args|cu(da)?DeviceGetLuid\.luid")
INPUTS = (r".*\.(options|\w*Options|\w*Values|attrs(Idxs)?|dataSizes|data|dsts|srcs|dptrs|sizes"
          r"|paramArray|paramsArray|mapInfoList|resources|prefetchLoc\w*|opList|launchParamsList"
          r"|device_arr|location|ctxCreateParams)"
          r"|\w+GetAttributes\.attributes(?<!cudaPointerGetAttributes\.attributes)"
          r"|\w+(Update\w+\.dependencies|ImportPointer\.(share|export)Data|SetBorderColor\.\w+"
          r"|SetParams\.nodeParams)|cuCheckpoint\w+\.args")
IN_AND_OUT = (r"\w+ExchangeStreamCaptureMode\.mode|.*\.(instantiateParams|nbGroups|iterator)"
              r"|cu(da)?Graph(Node)?Get\w+\.p?[nN]um\w+|cu(da)?GraphAdd(MemAlloc)?Node\.nodeParams"
              r"|(cuCoredump|cu(da)?LogsDump)\w+\.size")


def member_for(tag: str, members: Sequence[str]) -> str | None:
    plain = tag.lower().replace("_", "")
    named = [member for ending, member in TAG_ENDINGS.items()
             if member in members and re.search(f"({ending})$", plain)]
    alike = [member for member in members if plain.endswith(member.lower())]
    return next(iter(named + sorted(alike, key=len, reverse=True)), None)


def kernel_or_address(rules: Rules, field: Field) -> Type | None:
    is_handle = {"CUfunction", "CUkernel", "cudaKernel_t"} & set(names_of(field.ctype))
    return KERNEL if is_handle or field.name == "func" else None


def stream_operation(rules: Rules, field: Field) -> Type:
    """This union's tag is the first member of each of its members."""
    cases = {case.name: case for case in fields_of("", pointee_of(field.ctype))}
    members = [Member(name, value, rules.member_type(cases[name]))
               for tag, value in enumerators(cases["operation"].ctype).items()
               if (name := member_for(tag, list(cases)))]
    size = cases["pad"].ctype.get_size()
    union = make(Kind.UNION, size, make(Kind.BYTES, size), tuple(members))
    return array("count", element=union)(rules, field) or ADDRESS


def operation_value(rules: Rules, field: Field) -> Type:
    """Of a 32-bit operation only the low half is set."""
    tag = field.siblings["operation"].reference()
    widths = enumerators(field.siblings["operation"].ctype)
    members = [Member("", value, hexadecimal(8)) for name, value in widths.items()
               if name.endswith("_64")]
    return make(Kind.UNION, 8, hexadecimal(4), tuple(members), tag=tag)


def unstable_property(rules: Rules, field: Field) -> Type | None:
    """A program's runtime may be of another release, and these moved from 12 to 13."""
    return HIDDEN if field.offset > field.siblings["maxGridSize"].offset else None


def while_capturing(rules: Rules, field: Field) -> Type:
    """Nothing is written for a stream that is not capturing."""
    active = rules.headers.constants["CU_STREAM_CAPTURE_STATUS_ACTIVE"]
    return pointer(choice(field.siblings["captureStatus_out"].reference(),
                          {active: rules.convert(pointee_of(field.ctype))}, make(Kind.STRUCT)))


def unless_obsolete(rules: Rules, field: Field) -> Type | None:
    """CUPTI has only placeholders for the first versions of some structs."""
    pointee = pointee_of(field.ctype)
    is_obsolete = pointee is not None and [f.name for f in fields_of("", pointee)] == ["dummy"]
    return ADDRESS if is_obsolete else None


def actions() -> list[tuple[str, Action]]:
    return [
        (r"(CUipc|cudaIpc|\w+PtrExportData)\w*\.reserved", sized(Kind.BYTES)),
        (r".*\._*(reserved\d*|pad(ding)?|internal_padding|oversize)", always(HIDDEN)),
        (r"cudaDeviceProp\.luid\w*", always(HIDDEN)),
        (r"cudaDeviceProp\.\w+", unstable_property),
        (r"CUuuid_st\.bytes", sized(Kind.BYTES)),
        (NOT_FOLLOWED, always(ADDRESS)),
        (r"cu(da)?(Launch|Func|Kernel|Occupancy|Param)\w*\.(f|hfunc|func|function|kernel)",
         kernel_or_address),
        (r".*\.paramArray", stream_operation),
        (r"CUstreamMemOp\w+\.union", operation_value),
        (r".*\.subresource", tagged("subresourceType", member_for)),
        (r".*\.memHandle", tagged("memHandleType", member_for)),
        (r"\w+\.(value|value_out|val|param|union|res|resource|op|handle)",
         tagged("id|attr|type|resType|resourceType", member_for)),
        (r"cu(da)?DeviceGet\w+\.(name|pciBusId)(?<!ByPCIBusId\.pciBusId)", sized(Kind.TEXT, "len")),
        (r"\w+LogsDumpToMemory\.buffer", sized(Kind.TEXT, "size")),
        (r"\w+GetCaptureInfo\.(?!captureStatus)\w+_out", while_capturing),
        (r".*\.(pCopy|pAllocateArray|pArrayDescriptor|desc)", unless_obsolete),
        (r".*\.pBorderColor", array(count=4)),
        (r".*\.cigParams", lambda rules, field: pointer(rules.convert(pointee_of(field.ctype)))),
        (r"cudaInitDevice\.deviceFlags", flags(FLAGS[r"cuda([GS]etDeviceFlags)"])),
        *((rf"({owner})\.(p|use)?[fF]lags", flags(names)) for owner, names in FLAGS.items()),
        *((pattern, array(length)) for pattern, length in ARRAYS.items()),
    ]


def plain_name(name: str) -> str:
    return re.sub(r"(?<=[A-Za-z0-9])_.*", "", name)


def parameters_of(rules: Rules, name: str) -> Type | None:
    headers, plain = rules.headers, plain_name(name)
    record = headers.typedefs.get(f"{name}_params")
    if record is None and plain in UNCHANGED:
        record = next(ctype for other, ctype in headers.typedefs.items()
                      if other.startswith(f"{plain}_") and other.endswith("_params"))
    prototype = headers.functions.get(plain)
    if record is not None:
        result = prototype.result_type if prototype else None
        is_code = result is None or result.spelling in ("CUresult", "cudaError_t")
        # Release 12 gives a function that takes nothing one member.
        fields = [field for field in fields_of(plain, record) if field.name != "dummy"]
        return rules.parameters(fields, None if is_code else rules.convert(result))
    if TAKE_NOTHING.fullmatch(plain) or (prototype and not any(prototype.get_arguments())):
        return rules.parameters([])
    return None


def generate_domain(include_dirs: Sequence[Path], domain: str, results: str) -> Api:
    headers = Headers(include_dirs, SOURCE, ["cuda.h", "driver_types.h"], stand_ins=STAND_INS)
    named = {"CUdeviceptr": ADDRESS, "CUdeviceptr_v1": hexadecimal(4),
             "CUmemGenericAllocationHandle": ADDRESS}
    rules = Rules(headers, actions(), [(IN_AND_OUT, Passing.IN_OUT), (INPUTS, Passing.IN)], named)
    prefix = f"CUPTI_{domain}_TRACE_CBID_"
    functions = {}
    for enumerator, number in headers.matching(rf"{prefix}_*cu\w+").items():
        name = enumerator.removeprefix(prefix)
        functions[number] = Function(name, parameters_of(rules, name))
    return Api(functions, rules.convert(headers.typedefs[results]))
