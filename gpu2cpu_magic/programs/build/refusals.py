"""The libraries that we lack. Their headers may be included, and a program is refused where it uses one.

Each header declares only the handles and the status that error-checking helpers mention. Any other name is
unknown to the host's compiler, and `host_messages` turns its complaint into a refusal.
"""

import re
from typing import NamedTuple


class Library(NamedTuple):
    """`headers` have no `.h`. `names` is a pattern for all that it declares.

    A program starts with one of its `first_calls`. `handles` are pointer types, and `status` is the type of a
    call's result, and then its value for success.
    """

    title: str
    headers: str
    names: str
    first_calls: str = ""
    handles: str = ""
    status: str = ""
    declarations: str = ""


GRAPHICS_HEADERS = "GL/gl GL/glu GL/glut GL/glew GL/glext GL/glx GL/freeglut GL/freeglut_ext GLFW/glfw3"
GRAPHICS_HEADERS += " GLUT/glut OpenGL/gl OpenGL/OpenGL"
LIBRARIES = [
    Library(
        "the driver API",
        "cuda cudaProfiler cudaTypedefs",
        r"cu(Init|Device|Ctx|Module|Mem|Launch|Stream|Event|Func|Get|Array|Tex|Graph|Link|Library).*"
        r"|cu(Occupancy|Pointer|Driver|Tensor|Profiler).*|CU[a-z]\w+|CUDA_(ERROR|MEMCPY|ARRAY|RESOURCE)\w+"
        r"|CU_(DEVICE|CTX|JIT|MEM|FUNC|STREAM|EVENT|LAUNCH|TENSOR|POINTER)_\w+",
        "cuInit",
        "CUcontext CUmodule CUfunction",
        "CUresult CUDA_SUCCESS",
        "typedef int CUdevice; typedef unsigned long long CUdeviceptr; typedef cudaStream_t CUstream;",
    ),
    Library(
        "OpenGL",
        f"{GRAPHICS_HEADERS} cuda_gl_interop cudaGL",
        r"gl(ut?|ew|fw|X)?[A-Z]\w+|(GL|GLU|GLUT|GLEW|GLFW|GLX)_\w+|GL(FW)?[a-z]\w+|PFNGL\w+"
        r"|cudaG(raphics|L).*",
        "cudaGraphicsGLRegisterBuffer cudaGraphicsGLRegisterImage cudaGLSetGLDevice",
        declarations="typedef unsigned GLuint, GLenum; typedef int GLint, GLsizei; typedef float GLfloat;"
        " typedef unsigned char GLubyte; typedef struct cudaGraphicsResource *cudaGraphicsResource_t;",
    ),
    Library(
        "a graphics library",
        "cuda_egl_interop cudaEGL cuda_vdpau_interop",
        r"cuda\w*(External(Memory|Semaphore)|EGL|Egl|VDPAU|D3D)\w*",
    ),
    Library(
        "cuDNN",
        "cudnn cudnn_version cudnn_backend cudnn_graph cudnn_ops cudnn_cnn cudnn_adv",
        r"cudnn[A-Z]\w+|CUDNN_\w+",
        "cudnnCreate",
        "cudnnHandle_t cudnnTensorDescriptor_t cudnnFilterDescriptor_t cudnnConvolutionDescriptor_t",
        "cudnnStatus_t CUDNN_STATUS_SUCCESS",
    ),
    Library(
        "cuSPARSE",
        "cusparse cusparse_v2 cusparseLt",
        r"cusparse[A-Z]\w+|CUSPARSE(LT)?_\w+",
        "cusparseCreate",
        "cusparseHandle_t cusparseMatDescr_t cusparseSpMatDescr_t cusparseDnVecDescr_t cusparseDnMatDescr_t",
        "cusparseStatus_t CUSPARSE_STATUS_SUCCESS",
    ),
    Library(
        "cuSOLVER",
        "cusolverDn cusolverSp cusolverRf cusolverMg cusolver_common cusolverSp_LOWLEVEL_PREVIEW",
        r"cusolver[A-Z]\w+|CUSOLVER_\w+",
        "cusolverDnCreate cusolverSpCreate",
        "cusolverDnHandle_t cusolverSpHandle_t",
        "cusolverStatus_t CUSOLVER_STATUS_SUCCESS",
    ),
    Library(
        "cuTENSOR",
        "cutensor",
        r"cutensor[A-Z]\w+|CUTENSOR_\w+",
        "cutensorCreate",
        "cutensorHandle_t",
        "cutensorStatus_t CUTENSOR_STATUS_SUCCESS",
    ),
    Library("NPP", "npp nppi npps nppcore nppdefs", r"[nN]pp[is]?[A-Z\d]\w+|NPPI?_\w+"),
    Library(
        "NCCL, a library for several GPUs",
        "nccl",
        r"nccl[A-Z]\w+|NCCL_\w+",
        "ncclCommInitRank ncclCommInitAll",
        "ncclComm_t",
        "ncclResult_t ncclSuccess",
    ),
    Library(
        "NVML",
        "nvml",
        r"nvml[A-Z]\w+|NVML_\w+",
        "nvmlInit nvmlInit_v2",
        "nvmlDevice_t",
        "nvmlReturn_t NVML_SUCCESS",
    ),
    Library(
        "NVRTC",
        "nvrtc nvJitLink",
        r"(nvrtc|nvJitLink)[A-Z]\w+|(NVRTC|NVJITLINK)_\w+",
        "nvrtcCreateProgram",
        "nvrtcProgram",
        "nvrtcResult NVRTC_SUCCESS",
    ),
    Library(
        "nvJPEG",
        "nvjpeg",
        r"nvjpeg[A-Z]\w+|NVJPEG_\w+",
        "nvjpegCreateSimple nvjpegCreateEx",
        "nvjpegHandle_t",
        "nvjpegStatus_t NVJPEG_STATUS_SUCCESS",
    ),
    Library("CUPTI", "cupti", r"cupti[A-Z]\w+|CUpti\w+|CUPTI_\w+"),
    Library("GPUDirect Storage", "cufile", r"cuFile[A-Z]\w+|CUfile\w+|CU_FILE_\w+"),
]


def library_of(name: str) -> str | None:
    """The title of the library that declares this name. Some have names that look like the driver's."""
    return next((found.title for found in reversed(LIBRARIES) if re.fullmatch(found.names, name)), None)


def needs(name: str, feature: str) -> str:
    return f"`{name}` needs {feature}, which is not supported"


def is_the_systems(header: str) -> bool:
    """Whether a real one may be installed, which a plain g++ should go on finding."""
    return header.removesuffix(".h") in GRAPHICS_HEADERS.split()


def stand_ins() -> dict[str, str]:
    """The text of each header."""
    return {f"{header}.h": _text(library) for library in LIBRARIES for header in library.headers.split()}


def _text(library: Library) -> str:
    guard = "GPU2CPU_LACKS_" + re.sub(r"\W", "_", library.title)
    lines = [f"#ifndef {guard}", f"#define {guard}", "#include <cuda_runtime.h>", library.declarations]
    lines += [f"typedef struct gpu2cpu_{handle} *{handle};" for handle in library.handles.split()]
    type, _, success = library.status.partition(" ")
    if type:
        lines.append(f"typedef enum {{ {success} }} {type};")
    lines.append("#ifndef __NVCC__")  # Nothing rewords a plain g++'s messages, but it gives these first.
    for call in library.first_calls.split():
        refusal = f'_Pragma("GCC error \\"{needs(call, library.title)}\\"")'
        lines.append(f"#define {call}(...) {refusal} {success or 'cudaSuccess'}")
    return "\n".join([*lines, "#endif", "#endif", ""])
