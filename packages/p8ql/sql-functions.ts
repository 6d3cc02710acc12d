const BY_SUBJECT = {
  strings: `ascii bit_length btrim casefold char_length character_length chr concat concat_ws convert_from convert_to
    decode encode format initcap left length lower lpad ltrim octet_length overlay parse_ident position quote_ident
    quote_literal quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace
    regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim split_part
    starts_with string_to_array string_to_table strpos substr substring to_ascii to_bin to_char to_hex to_number to_oct
    translate unistr upper bit_count get_bit get_byte set_bit set_byte pg_size_pretty`,
  maths: `abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd
    degrees div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod pi pow power radians random
    random_normal round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket`,
  dates: `age clock_timestamp date_add date_bin date_part date_subtract date_trunc isfinite justify_days justify_hours
    justify_interval make_date make_interval make_time make_timestamp make_timestamptz now pg_sleep pg_sleep_for
    statement_timestamp timeofday to_date to_timestamp transaction_timestamp`,
  json: `array_to_json row_to_json to_json to_jsonb json_agg json_agg_strict json_array_elements
    json_array_elements_text json_array_length json_build_array json_build_object json_each json_each_text
    json_extract_path json_extract_path_text json_object json_object_agg json_object_agg_strict json_object_agg_unique
    json_object_keys json_populate_record json_populate_recordset json_strip_nulls json_to_record json_to_recordset
    json_typeof jsonb_agg jsonb_agg_strict jsonb_array_elements jsonb_array_elements_text jsonb_array_length
    jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text jsonb_exists jsonb_extract_path
    jsonb_extract_path_text jsonb_insert jsonb_object jsonb_object_agg jsonb_object_agg_strict jsonb_object_agg_unique
    jsonb_object_keys jsonb_path_exists jsonb_path_exists_tz jsonb_path_match jsonb_path_match_tz jsonb_path_query
    jsonb_path_query_array jsonb_path_query_array_tz jsonb_path_query_first jsonb_path_query_first_tz
    jsonb_path_query_tz jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_set_lax
    jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof`,
  arrays: `array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position
    array_positions array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort
    array_to_string array_upper cardinality generate_series generate_subscripts trim_array unnest`,
  ranges: `daterange int4range int8range numrange tsrange tstzrange datemultirange int4multirange int8multirange
    nummultirange tsmultirange tstzmultirange multirange isempty lower_inc lower_inf range_merge upper_inc upper_inf`,
  aggregates: `any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every max
    min mode percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy regr_count regr_intercept
    regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance`,
  windows: 'cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number',
  textSearch: `array_to_tsvector json_to_tsvector jsonb_to_tsvector numnode phraseto_tsquery plainto_tsquery querytree
    setweight strip to_tsquery to_tsvector ts_delete ts_filter ts_headline ts_rank ts_rank_cd tsquery_phrase
    tsvector_to_array websearch_to_tsquery`,
  idsAndHashes: `gen_random_uuid uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7 crc32 crc32c hashtext
    hashtextextended md5 sha224 sha256 sha384 sha512`,
  networks: 'abbrev broadcast family host hostmask inet_merge inet_same_family masklen netmask network set_masklen',
  typesAndNulls: 'bool date float4 float8 int2 int4 int8 text timestamptz point pg_typeof num_nonnulls num_nulls',
  pgvector: `binary_quantize cosine_distance hamming_distance inner_product jaccard_distance l1_distance l2_distance
    l2_norm l2_normalize subvector vector_dims vector_norm`,
  trigrams: 'show_trgm similarity strict_word_similarity word_similarity',
  // What the grammar turns EXTRACT, AT TIME ZONE, LIKE … ESCAPE and the like into.
  syntax: 'extract is_normalized like_escape normalize overlaps similar_to_escape timezone',
};

/** They compute from their arguments: none reads a table or the catalogue by name, or leaves anything behind. */
export const HARMLESS_FUNCTIONS = new Set(Object.values(BY_SUBJECT).flatMap((names) => names.split(/\s+/)));

const P8_MODES = 'lookup get_entities text_search schema graph relevance path semantic search';
export const P8_READS = `user_id tenant_id can matrix_results ${P8_MODES}`.split(' ').map((name) => `p8.${name}`);
export const P8_WRITES = ['p8.start_workflow', 'p8.save_records', 'p8.save_edges', 'p8.delete_edges'];

const REG_TYPE = 'reg(class|collation|config|dictionary|namespace|oper|operator|proc|procedure|role|type)';
const CATALOGUE_TYPE = new RegExp(`^_?(${REG_TYPE}$|aclitem$|pg_)`);
const UNSAFE_FIELD = new RegExp(
  `^(binary_upgrade_|brin_|fmgr_|(to_)?${REG_TYPE}(in|out|mod)?$|lo_(close|creat|create|get|import|tell|tell64|unlink)$)`,
);
const OTHER_UNSAFE_FIELDS = `aclexplode aclitemin aclitemout amvalidate current_schemas current_setting currval
  gin_clean_pending_list mxid_age nextval obj_description oidvectortypes plpgsql_validator row_security_active
  set_limit setseed ts_debug ts_stat ts_token_type txid_status`.split(/\s+/);

/** Reading a value of such a type looks names up in the catalogue. */
export function isCatalogueType(name: string): boolean {
  return CATALOGUE_TYPE.test(name);
}

/**
 * Postgres reads `x.f` as `f(x)` or `x::f` when x has no field f. Fields cannot be allow-listed, since they are
 * users' column names, so this lists the functions of one argument to keep out. A test holds it against pg_proc.
 */
export function isUnsafeAsField(name: string): boolean {
  return isCatalogueType(name) || UNSAFE_FIELD.test(name) || OTHER_UNSAFE_FIELDS.includes(name);
}
