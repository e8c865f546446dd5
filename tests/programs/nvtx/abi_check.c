/* Compiles only if the agent's declarations agree with NVTX's headers. */
#include <nvtx3/nvToolsExt.h>

#include "agent/nvtx/abi.h"

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #theirs)

SAME(NVTX_ABI_CALLBACKS_TABLE, NVTX_ETID_CALLBACKS);
SAME(NVTX_ABI_CORE, NVTX_CB_MODULE_CORE);
SAME(NVTX_ABI_CORE2, NVTX_CB_MODULE_CORE2);
SAME(NVTX_ABI_MESSAGE_NARROW, NVTX_MESSAGE_TYPE_ASCII);
SAME(NVTX_ABI_MESSAGE_WIDE, NVTX_MESSAGE_TYPE_UNICODE);
SAME(NVTX_ABI_MESSAGE_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(NVTX_ABI_MARK_EX, NVTX_CBID_CORE_MarkEx);
SAME(NVTX_ABI_MARK_A, NVTX_CBID_CORE_MarkA);
SAME(NVTX_ABI_MARK_W, NVTX_CBID_CORE_MarkW);
SAME(NVTX_ABI_START_EX, NVTX_CBID_CORE_RangeStartEx);
SAME(NVTX_ABI_START_A, NVTX_CBID_CORE_RangeStartA);
SAME(NVTX_ABI_START_W, NVTX_CBID_CORE_RangeStartW);
SAME(NVTX_ABI_END, NVTX_CBID_CORE_RangeEnd);
SAME(NVTX_ABI_PUSH_EX, NVTX_CBID_CORE_RangePushEx);
SAME(NVTX_ABI_PUSH_A, NVTX_CBID_CORE_RangePushA);
SAME(NVTX_ABI_PUSH_W, NVTX_CBID_CORE_RangePushW);
SAME(NVTX_ABI_POP, NVTX_CBID_CORE_RangePop);
SAME(NVTX_ABI_DOMAIN_MARK, NVTX_CBID_CORE2_DomainMarkEx);
SAME(NVTX_ABI_DOMAIN_START, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME(NVTX_ABI_DOMAIN_END, NVTX_CBID_CORE2_DomainRangeEnd);
SAME(NVTX_ABI_DOMAIN_PUSH, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(NVTX_ABI_DOMAIN_POP, NVTX_CBID_CORE2_DomainRangePop);
SAME(NVTX_ABI_REGISTER_A, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(NVTX_ABI_REGISTER_W, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME(NVTX_ABI_CREATE_DOMAIN_A, NVTX_CBID_CORE2_DomainCreateA);
SAME(NVTX_ABI_CREATE_DOMAIN_W, NVTX_CBID_CORE2_DomainCreateW);

SAME(sizeof(struct nvtx_attributes), sizeof(nvtxEventAttributes_t));
SAME(offsetof(struct nvtx_attributes, message_type), offsetof(nvtxEventAttributes_t, messageType));
SAME(offsetof(struct nvtx_attributes, message), offsetof(nvtxEventAttributes_t, message));
SAME(sizeof(struct nvtx_callbacks_table), sizeof(NvtxExportTableCallbacks));
SAME(offsetof(struct nvtx_callbacks_table, get_slots),
     offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));
SAME(sizeof(uintptr_t), sizeof(nvtxDomainHandle_t));
SAME(sizeof(const char *), sizeof(nvtxStringHandle_t));
SAME(sizeof(uint64_t), sizeof(nvtxRangeId_t));
