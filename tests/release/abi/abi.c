// SPDX-License-Identifier: GPL-2.0-only
/*
 * The layout of the public structures on 64-bit machines. Consumers are
 * built apart from the provider, so a change here would break them silently.
 */
#include <linux/build_bug.h>
#include <linux/stddef.h>

#include <dat2/kdat_linux.h>

#ifdef CONFIG_64BIT

#define PIN_SIZE(type, size)	static_assert(sizeof(type) == (size))
#define PIN(type, member, at)	static_assert(offsetof(type, member) == (at))

PIN_SIZE(DAT_ASYNCH_ERROR_EVENT_DATA, 16);
PIN(DAT_ASYNCH_ERROR_EVENT_DATA, dat_handle, 0);
PIN(DAT_ASYNCH_ERROR_EVENT_DATA, reason, 8);

PIN_SIZE(DAT_COMM, 12);
PIN(DAT_COMM, domain, 0);
PIN(DAT_COMM, type, 4);
PIN(DAT_COMM, protocol, 8);

PIN_SIZE(DAT_CONNECTION_EVENT_DATA, 24);
PIN(DAT_CONNECTION_EVENT_DATA, ep_handle, 0);
PIN(DAT_CONNECTION_EVENT_DATA, private_data_size, 8);
PIN(DAT_CONNECTION_EVENT_DATA, private_data, 16);

PIN_SIZE(DAT_CONTEXT, 8);

PIN_SIZE(DAT_CR_ARRIVAL_EVENT_DATA, 40);
PIN(DAT_CR_ARRIVAL_EVENT_DATA, sp_handle, 0);
PIN(DAT_CR_ARRIVAL_EVENT_DATA, local_ia_address_ptr, 8);
PIN(DAT_CR_ARRIVAL_EVENT_DATA, conn_qual, 16);
PIN(DAT_CR_ARRIVAL_EVENT_DATA, cr_handle, 24);
PIN(DAT_CR_ARRIVAL_EVENT_DATA, truncate_flag, 32);

PIN_SIZE(DAT_CR_PARAM, 40);
PIN(DAT_CR_PARAM, remote_ia_address_ptr, 0);
PIN(DAT_CR_PARAM, remote_port_qual, 8);
PIN(DAT_CR_PARAM, private_data_size, 16);
PIN(DAT_CR_PARAM, private_data, 24);
PIN(DAT_CR_PARAM, local_ep_handle, 32);

PIN_SIZE(DAT_CSP_PARAM, 32);
PIN(DAT_CSP_PARAM, ia_handle, 0);
PIN(DAT_CSP_PARAM, comm, 8);
PIN(DAT_CSP_PARAM, address_ptr, 16);
PIN(DAT_CSP_PARAM, evd_handle, 24);

PIN_SIZE(DAT_DTO_COMPLETION_EVENT_DATA, 32);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, ep_handle, 0);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, user_cookie, 8);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, status, 16);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, transfered_length, 20);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, operation, 24);
PIN(DAT_DTO_COMPLETION_EVENT_DATA, rmr_context, 28);

PIN_SIZE(DAT_EP_ATTR, 88);
PIN(DAT_EP_ATTR, service_type, 0);
PIN(DAT_EP_ATTR, max_message_size, 4);
PIN(DAT_EP_ATTR, max_rdma_size, 8);
PIN(DAT_EP_ATTR, qos, 12);
PIN(DAT_EP_ATTR, recv_completion_flags, 16);
PIN(DAT_EP_ATTR, request_completion_flags, 20);
PIN(DAT_EP_ATTR, max_recv_dtos, 24);
PIN(DAT_EP_ATTR, max_request_dtos, 28);
PIN(DAT_EP_ATTR, max_recv_iov, 32);
PIN(DAT_EP_ATTR, max_request_iov, 36);
PIN(DAT_EP_ATTR, max_rdma_read_in, 40);
PIN(DAT_EP_ATTR, max_rdma_read_out, 44);
PIN(DAT_EP_ATTR, srq_soft_hw, 48);
PIN(DAT_EP_ATTR, max_rdma_read_iov, 52);
PIN(DAT_EP_ATTR, max_rdma_write_iov, 56);
PIN(DAT_EP_ATTR, ep_transport_specific_count, 60);
PIN(DAT_EP_ATTR, ep_transport_specific, 64);
PIN(DAT_EP_ATTR, ep_provider_specific_count, 72);
PIN(DAT_EP_ATTR, ep_provider_specific, 80);

PIN_SIZE(DAT_EP_PARAM, 184);
PIN(DAT_EP_PARAM, ia_handle, 0);
PIN(DAT_EP_PARAM, ep_state, 8);
PIN(DAT_EP_PARAM, comm, 12);
PIN(DAT_EP_PARAM, local_ia_address_ptr, 24);
PIN(DAT_EP_PARAM, local_port_qual, 32);
PIN(DAT_EP_PARAM, remote_ia_address_ptr, 40);
PIN(DAT_EP_PARAM, remote_port_qual, 48);
PIN(DAT_EP_PARAM, pz_handle, 56);
PIN(DAT_EP_PARAM, recv_evd_handle, 64);
PIN(DAT_EP_PARAM, request_evd_handle, 72);
PIN(DAT_EP_PARAM, connect_evd_handle, 80);
PIN(DAT_EP_PARAM, srq_handle, 88);
PIN(DAT_EP_PARAM, ep_attr, 96);

PIN_SIZE(DAT_EVD_PARAM, 40);
PIN(DAT_EVD_PARAM, ia_handle, 0);
PIN(DAT_EVD_PARAM, evd_qlen, 8);
PIN(DAT_EVD_PARAM, upcall_policy, 12);
PIN(DAT_EVD_PARAM, upcall, 16);
PIN(DAT_EVD_PARAM, evd_flags, 32);

PIN_SIZE(DAT_EVENT, 120);
PIN(DAT_EVENT, event_number, 0);
PIN(DAT_EVENT, evd_handle, 8);
PIN(DAT_EVENT, event_data, 16);
PIN(DAT_EVENT, event_extension_data, 56);

PIN_SIZE(DAT_EVENT_DATA, 40);

PIN_SIZE(DAT_IA_ATTR, 680);
PIN(DAT_IA_ATTR, adapter_name, 0);
PIN(DAT_IA_ATTR, vendor_name, 256);
PIN(DAT_IA_ATTR, hardware_version_major, 512);
PIN(DAT_IA_ATTR, hardware_version_minor, 516);
PIN(DAT_IA_ATTR, firmware_version_major, 520);
PIN(DAT_IA_ATTR, firmware_version_minor, 524);
PIN(DAT_IA_ATTR, ia_address_ptr, 528);
PIN(DAT_IA_ATTR, max_eps, 536);
PIN(DAT_IA_ATTR, max_dto_per_ep, 540);
PIN(DAT_IA_ATTR, max_rdma_read_per_ep_in, 544);
PIN(DAT_IA_ATTR, max_rdma_read_per_ep_out, 548);
PIN(DAT_IA_ATTR, max_evds, 552);
PIN(DAT_IA_ATTR, max_evd_qlen, 556);
PIN(DAT_IA_ATTR, max_iov_segments_per_dto, 560);
PIN(DAT_IA_ATTR, max_lmrs, 564);
PIN(DAT_IA_ATTR, max_lmr_block_size, 568);
PIN(DAT_IA_ATTR, max_lmr_virtual_address, 576);
PIN(DAT_IA_ATTR, max_pzs, 584);
PIN(DAT_IA_ATTR, max_message_size, 588);
PIN(DAT_IA_ATTR, max_rdma_size, 592);
PIN(DAT_IA_ATTR, max_rmrs, 596);
PIN(DAT_IA_ATTR, max_rmr_target_address, 600);
PIN(DAT_IA_ATTR, max_srqs, 608);
PIN(DAT_IA_ATTR, max_ep_per_srq, 612);
PIN(DAT_IA_ATTR, max_recv_per_srq, 616);
PIN(DAT_IA_ATTR, max_iov_segments_per_rdma_read, 620);
PIN(DAT_IA_ATTR, max_iov_segments_per_rdma_write, 624);
PIN(DAT_IA_ATTR, max_rdma_read_in, 628);
PIN(DAT_IA_ATTR, max_rdma_read_out, 632);
PIN(DAT_IA_ATTR, max_rdma_read_per_ep_in_guaranteed, 636);
PIN(DAT_IA_ATTR, max_rdma_read_per_ep_out_guaranteed, 640);
PIN(DAT_IA_ATTR, zb_supported, 644);
PIN(DAT_IA_ATTR, reserved_lmr_supported, 648);
PIN(DAT_IA_ATTR, num_transport_attr, 652);
PIN(DAT_IA_ATTR, transport_attr, 656);
PIN(DAT_IA_ATTR, num_vendor_attr, 664);
PIN(DAT_IA_ATTR, vendor_attr, 672);

PIN_SIZE(DAT_LMR_PARAM, 88);
PIN(DAT_LMR_PARAM, ia_handle, 0);
PIN(DAT_LMR_PARAM, mem_type, 8);
PIN(DAT_LMR_PARAM, region_desc, 16);
PIN(DAT_LMR_PARAM, length, 32);
PIN(DAT_LMR_PARAM, pz_handle, 40);
PIN(DAT_LMR_PARAM, mem_priv, 48);
PIN(DAT_LMR_PARAM, va_type, 52);
PIN(DAT_LMR_PARAM, lmr_context, 56);
PIN(DAT_LMR_PARAM, rmr_context, 60);
PIN(DAT_LMR_PARAM, registered_size, 64);
PIN(DAT_LMR_PARAM, registered_address, 72);
PIN(DAT_LMR_PARAM, lmr_state, 80);

PIN_SIZE(DAT_LMR_STATE, 8);
PIN(DAT_LMR_STATE, fmr_support, 0);
PIN(DAT_LMR_STATE, bound, 4);

PIN_SIZE(DAT_LMR_TRIPLET, 16);
PIN(DAT_LMR_TRIPLET, virtual_address, 0);
PIN(DAT_LMR_TRIPLET, segment_length, 8);
PIN(DAT_LMR_TRIPLET, lmr_context, 12);

PIN_SIZE(DAT_NAMED_ATTR, 16);
PIN(DAT_NAMED_ATTR, name, 0);
PIN(DAT_NAMED_ATTR, value, 8);

PIN_SIZE(DAT_PHYSICAL_VAR_PAGES, 16);
PIN(DAT_PHYSICAL_VAR_PAGES, page_size, 0);
PIN(DAT_PHYSICAL_VAR_PAGES, pages, 8);

PIN_SIZE(DAT_PROVIDER_ATTR, 528);
PIN(DAT_PROVIDER_ATTR, provider_name, 0);
PIN(DAT_PROVIDER_ATTR, provider_version_major, 256);
PIN(DAT_PROVIDER_ATTR, provider_version_minor, 260);
PIN(DAT_PROVIDER_ATTR, dapl_version_major, 264);
PIN(DAT_PROVIDER_ATTR, dapl_version_minor, 268);
PIN(DAT_PROVIDER_ATTR, lmr_mem_types_supported, 272);
PIN(DAT_PROVIDER_ATTR, iov_ownership_on_return, 276);
PIN(DAT_PROVIDER_ATTR, dat_qos_supported, 280);
PIN(DAT_PROVIDER_ATTR, completion_flags_supported, 284);
PIN(DAT_PROVIDER_ATTR, is_thread_safe, 288);
PIN(DAT_PROVIDER_ATTR, max_private_data_size, 292);
PIN(DAT_PROVIDER_ATTR, supports_multipath, 296);
PIN(DAT_PROVIDER_ATTR, ep_creator, 300);
PIN(DAT_PROVIDER_ATTR, upcall_policy, 304);
PIN(DAT_PROVIDER_ATTR, optimal_buffer_alignment, 308);
PIN(DAT_PROVIDER_ATTR, evd_stream_merging_supported, 312);
PIN(DAT_PROVIDER_ATTR, srq_supported, 456);
PIN(DAT_PROVIDER_ATTR, srq_watermarks_supported, 460);
PIN(DAT_PROVIDER_ATTR, srq_ep_pz_difference_supported, 464);
PIN(DAT_PROVIDER_ATTR, srq_info_supported, 468);
PIN(DAT_PROVIDER_ATTR, ep_recv_info_supported, 472);
PIN(DAT_PROVIDER_ATTR, lmr_sync_req, 476);
PIN(DAT_PROVIDER_ATTR, dto_async_return_guaranteed, 480);
PIN(DAT_PROVIDER_ATTR, rdma_write_for_rdma_read_req, 484);
PIN(DAT_PROVIDER_ATTR, rdma_read_lmr_rmr_context_exposure, 488);
PIN(DAT_PROVIDER_ATTR, rmr_scope_supported, 492);
PIN(DAT_PROVIDER_ATTR, is_interrupt_safe, 496);
PIN(DAT_PROVIDER_ATTR, fmr_supported, 500);
PIN(DAT_PROVIDER_ATTR, lmr_for_fmr_scope_supported, 504);
PIN(DAT_PROVIDER_ATTR, ha_supported, 508);
PIN(DAT_PROVIDER_ATTR, ha_loadbalancing, 512);
PIN(DAT_PROVIDER_ATTR, num_provider_specific_attr, 516);
PIN(DAT_PROVIDER_ATTR, provider_specific_attr, 520);

PIN_SIZE(DAT_PROVIDER_INFO, 268);
PIN(DAT_PROVIDER_INFO, ia_name, 0);
PIN(DAT_PROVIDER_INFO, dapl_version_major, 256);
PIN(DAT_PROVIDER_INFO, dapl_version_minor, 260);
PIN(DAT_PROVIDER_INFO, is_thread_safe, 264);

PIN_SIZE(DAT_PSP_PARAM, 32);
PIN(DAT_PSP_PARAM, ia_handle, 0);
PIN(DAT_PSP_PARAM, conn_qual, 8);
PIN(DAT_PSP_PARAM, evd_handle, 16);
PIN(DAT_PSP_PARAM, psp_flags, 24);

PIN_SIZE(DAT_PZ_PARAM, 8);
PIN(DAT_PZ_PARAM, ia_handle, 0);

PIN_SIZE(DAT_REGION_DESCRIPTION, 16);

PIN_SIZE(DAT_RMR_BIND_COMPLETION_EVENT_DATA, 24);
PIN(DAT_RMR_BIND_COMPLETION_EVENT_DATA, rmr_handle, 0);
PIN(DAT_RMR_BIND_COMPLETION_EVENT_DATA, user_cookie, 8);
PIN(DAT_RMR_BIND_COMPLETION_EVENT_DATA, status, 16);

PIN_SIZE(DAT_RMR_PARAM, 48);
PIN(DAT_RMR_PARAM, ia_handle, 0);
PIN(DAT_RMR_PARAM, pz_handle, 8);
PIN(DAT_RMR_PARAM, lmr_triplet, 16);
PIN(DAT_RMR_PARAM, mem_priv, 32);
PIN(DAT_RMR_PARAM, rmr_context, 36);
PIN(DAT_RMR_PARAM, rmr_scope, 40);
PIN(DAT_RMR_PARAM, va_type, 44);

PIN_SIZE(DAT_RMR_TRIPLET, 16);
PIN(DAT_RMR_TRIPLET, virtual_address, 0);
PIN(DAT_RMR_TRIPLET, segment_length, 8);
PIN(DAT_RMR_TRIPLET, rmr_context, 12);

PIN_SIZE(DAT_RSP_PARAM, 32);
PIN(DAT_RSP_PARAM, ia_handle, 0);
PIN(DAT_RSP_PARAM, conn_qual, 8);
PIN(DAT_RSP_PARAM, evd_handle, 16);
PIN(DAT_RSP_PARAM, ep_handle, 24);

PIN_SIZE(DAT_SOFTWARE_EVENT_DATA, 8);
PIN(DAT_SOFTWARE_EVENT_DATA, pointer, 0);

PIN_SIZE(DAT_SP_HANDLE, 8);

PIN_SIZE(DAT_SRQ_ATTR, 12);
PIN(DAT_SRQ_ATTR, max_recv_dtos, 0);
PIN(DAT_SRQ_ATTR, max_recv_iov, 4);
PIN(DAT_SRQ_ATTR, low_watermark, 8);

PIN_SIZE(DAT_SRQ_PARAM, 48);
PIN(DAT_SRQ_PARAM, ia_handle, 0);
PIN(DAT_SRQ_PARAM, srq_state, 8);
PIN(DAT_SRQ_PARAM, pz_handle, 16);
PIN(DAT_SRQ_PARAM, max_recv_dtos, 24);
PIN(DAT_SRQ_PARAM, max_recv_iov, 28);
PIN(DAT_SRQ_PARAM, low_watermark, 32);
PIN(DAT_SRQ_PARAM, available_dto_count, 36);
PIN(DAT_SRQ_PARAM, outstanding_dto_count, 40);

PIN_SIZE(DAT_UPCALL_OBJECT, 16);
PIN(DAT_UPCALL_OBJECT, instance_data, 0);
PIN(DAT_UPCALL_OBJECT, upcall_func, 8);

PIN_SIZE(struct dat_ia_limits, 48);
PIN(struct dat_ia_limits, capabilities, 0);
PIN(struct dat_ia_limits, max_key_pages, 4);
PIN(struct dat_ia_limits, max_rmr_pages, 8);
PIN(struct dat_ia_limits, max_segment_size, 12);
PIN(struct dat_ia_limits, comp_vectors, 16);
PIN(struct dat_ia_limits, numa_node, 20);
PIN(struct dat_ia_limits, max_connect_data, 24);
PIN(struct dat_ia_limits, max_accept_data, 28);
PIN(struct dat_ia_limits, max_reject_data, 32);
PIN(struct dat_ia_limits, max_objects, 36);
PIN(struct dat_ia_limits, max_provider_objects, 40);
PIN(struct dat_ia_limits, context_reuse_distance, 44);

PIN_SIZE(struct dat_ia_port, 104);
PIN(struct dat_ia_port, device_name, 0);
PIN(struct dat_ia_port, gid, 64);
PIN(struct dat_ia_port, node_guid, 80);
PIN(struct dat_ia_port, number, 88);
PIN(struct dat_ia_port, hardware, 96);

PIN_SIZE(struct dat_mapping, 48);
PIN(struct dat_mapping, address, 0);
PIN(struct dat_mapping, nents, 8);

#endif /* CONFIG_64BIT */
