//! Finds the AWS region to sign requests for.

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;

use crate::runtime;

/// The region in the name of one of AWS's hosts.
pub(crate) fn region_of(host: &str) -> Option<String> {
    let (own, _) = host.rsplit_once(".amazonaws.com")?;
    let is_region = |label: &&str| {
        label.matches('-').count() >= 2
            && label.find('-') == Some(2)
            && label.ends_with(|last: char| last.is_ascii_digit())
    };
    own.rsplit('.').find(is_region).map(str::to_owned)
}

/// The region of `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile. It makes no request.
pub(crate) fn configured_region() -> Option<String> {
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new());
    // The caller may be on a runtime, where blocking on another would panic.
    let lookup = std::thread::spawn(move || runtime::block_on(chain.region()));
    let Ok(Ok(Some(region))) = lookup.join() else {
        return None;
    };
    Some(region.to_string()).filter(|region| !region.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_name_gives_its_region() {
        for (host, region) in [
            (
                "b-1.my-cluster-2.abc123.c2.kafka.eu-west-1.amazonaws.com:9098",
                "eu-west-1",
            ),
            (
                "boot-ab1.c3.kafka-serverless.us-gov-east-1.amazonaws.com",
                "us-gov-east-1",
            ),
            (
                "b-2.x.c4.kafka.cn-north-1.amazonaws.com.cn:9098",
                "cn-north-1",
            ),
            (
                "vpce-0a1-b2.glue.ap-southeast-2.vpce.amazonaws.com",
                "ap-southeast-2",
            ),
        ] {
            assert_eq!(region_of(host).as_deref(), Some(region));
        }
        assert_eq!(region_of("kafka.eu-west-1.example.com:9092"), None);
    }
}
