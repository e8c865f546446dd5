/*
 * The least that --light can cost: a CUPTI client that takes the driver's launch callbacks, has
 * each context sampled as kernpath does, and does nothing with either.
 * With FLOOR_RECORDS set it takes the floor's records too, as --pc-sampling must.
 * The driver loads it through CUDA_INJECTION64_PATH.
 */
#include <cupti_pcsampling.h>

#include "base/vocabulary.h"
#include "floor.h"

enum {
    DEVICE_BUFFER_BYTES = 64 << 20,
    INSTRUCTIONS = 1000,
    MOST_STALL_COUNTERS = 128,
};

/* CUPTI fills it once, and then keeps the samples itself. */
static CUpti_PCSamplingData *unread_buffer(void)
{
    static CUpti_PCSamplingStallReason counts[INSTRUCTIONS][MOST_STALL_COUNTERS];
    static CUpti_PCSamplingPCData instructions[INSTRUCTIONS];
    static CUpti_PCSamplingData data = {
        .size = sizeof(data), .collectNumPcs = INSTRUCTIONS, .pPcData = instructions};
    for (size_t i = 0; i < INSTRUCTIONS; i++)
        instructions[i] =
            (CUpti_PCSamplingPCData){.size = sizeof(*instructions), .stallReason = counts[i]};
    return &data;
}

static void sample(CUcontext context)
{
#define ATTRIBUTE(type, member, value)                                                             \
    {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##type,                            \
     .attributeData.member##Data.member = (value)}
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriod, PC_PERIOD_DEFAULT),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSize, DEVICE_BUFFER_BYTES),
        ATTRIBUTE(COLLECTION_MODE, collectionMode, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBuffer, unread_buffer()),
    };
#undef ATTRIBUTE
    check(cuptiPCSamplingEnable(
        &(CUpti_PCSamplingEnableParams){.size = CUpti_PCSamplingEnableParamsSize, .ctx = context}));
    for (size_t i = 0; i < sizeof(attributes) / sizeof(*attributes); i++) {
        check(cuptiPCSamplingSetConfigurationAttribute(&(CUpti_PCSamplingConfigurationInfoParams){
            .size = CUpti_PCSamplingConfigurationInfoParamsSize,
            .ctx = context,
            .numAttributes = 1,
            .pPCSamplingConfigurationInfo = &attributes[i],
        }));
        check(attributes[i].attributeStatus);
    }
}

static void CUPTIAPI on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)user, (void)id;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        sample(((const CUpti_ResourceData *)data)->context);
}

int InitializeInjection(void)
{
    static CUpti_SubscriberHandle subscriber;
    if (subscriber)
        return 1;
    check(cuptiSubscribe(&subscriber, on_callback, NULL));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
    enable_launch_callbacks(subscriber);
    if (getenv("FLOOR_RECORDS"))
        enable_records();
    return 1;
}
